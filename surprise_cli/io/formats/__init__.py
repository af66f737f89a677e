"""From a file, a folder or data in memory to a `Table` of raw columns. `loading` chooses the format."""
