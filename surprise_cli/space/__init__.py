"""Items as vectors, and the distances between them."""
