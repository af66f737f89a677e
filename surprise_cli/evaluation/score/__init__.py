"""`score` and `evaluate`: the job and its result."""
