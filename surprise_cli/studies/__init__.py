"""Protocols, splits and statistics: what is done with lists and metrics to answer a question."""
