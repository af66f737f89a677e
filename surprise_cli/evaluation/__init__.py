"""The Evaluator, and what it does with lists: scores, statistics, verdicts, gates and drift."""
