"""Algorithms that score items for users, and the choice of each user's best."""
