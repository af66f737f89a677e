"""From a results folder's tables to a page, figures, and tables to publish."""
