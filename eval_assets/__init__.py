"""Honest intervals and release gates for LLM evaluations, as a Dagster asset graph."""
