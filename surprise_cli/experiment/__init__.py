"""Configs, their trials and studies, the six stages, and results folders."""
