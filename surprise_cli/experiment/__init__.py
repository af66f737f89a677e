"""Configs, stages, the cache and the cluster: the only layer that knows YAML, folders and Dask."""
