"""The models of other libraries, as algorithms. Each library is an extra, imported when a config names it."""
