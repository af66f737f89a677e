"""Timings through the CLI and the API, beside the best peers. `make bench` runs them."""
