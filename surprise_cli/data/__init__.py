"""Ids, ratings, items, lists and splits as arrays of positions, and the one preparation of them."""
