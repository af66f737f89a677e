"""`score` and `evaluate`: the job, its result and its verdict."""
