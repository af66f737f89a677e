"""Datasets that can be named: public downloads, and the generated demo."""
