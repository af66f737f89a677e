"""`drift`: the job, the scores of each period, the tests of change, the result and its verdict."""
