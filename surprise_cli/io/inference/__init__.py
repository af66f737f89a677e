"""All that is inferred about an input. Each rule is sure, or stops with the option that settles the matter.

text             the separator and the header
documents        what a JSON document or a Python mapping holds
layout           the role of each column: by `names`, by the `id_columns` that match the ratings, or `headerless`
contents         the tests of a column's cells that all those rest on
list_boundaries  which rows make one list
"""
