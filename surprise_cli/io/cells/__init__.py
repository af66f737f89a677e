"""What one cell can hold: numbers, times, printed lists, and text that a spreadsheet would run."""
