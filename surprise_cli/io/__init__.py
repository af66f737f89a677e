"""Readers and writers. Ids are translated here, and all that is inferred about an input is inferred in `inference`.

An input goes from `Reader` to the module for its kind in `inputs`. That asks `formats` for a `Table` of raw
columns, asks `inference` which column plays which role, and parses only those, with `cells`.
"""
