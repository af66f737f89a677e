"""Ways to reorder candidates."""
