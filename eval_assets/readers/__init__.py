"""Outputs, ratings and samples: users' tables in, checked DuckDB tables out."""

from eval_assets.readers.headers import column_name
from eval_assets.readers.outputs import load_outputs
from eval_assets.readers.rating_rows import Asked
from eval_assets.readers.ratings import ReadRatings, known_outputs, load_ratings
from eval_assets.readers.sample import load_sample

__all__ = ["Asked", "ReadRatings", "column_name", "known_outputs", "load_outputs", "load_ratings", "load_sample"]
