"""The Python API. The commands of the same names only parse options, call it and print."""
