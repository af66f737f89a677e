"""From results to words, tables, figures and pages."""
