"""Readers and writers. Ids are translated here, and all that is inferred about a file is inferred here."""
