"""The Evaluator; under it the jobs; under them the context, the measuring of lists, verdicts and gates."""
