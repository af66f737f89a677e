"""Ids, ratings, items, lists and vectors: each a type with its reader, over one table reader."""
