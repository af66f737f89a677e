"""All that is inferred about an input. Each rule is sure, or stops with the option that settles the matter.

text        the separator and the header
shapes      what a JSON document or a Python mapping holds
layout      the role of each column: by `names`, by `keys` that match the ratings, or by `positions` with no header
fitting     whether a known layout suits a file with no header
contents    the tests of a column's cells that all those rest on
grouping    which rows make one list
"""
