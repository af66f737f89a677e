"""`rerank` and `reranker`: the job, the measures of before and after, the sweep and the result."""
