"""What items are about, in taste and in content, and how concentrated a set of them is."""
