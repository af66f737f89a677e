"""One reader for each kind of input: from a `Table` and its layout to the types of `data`."""
