"""The rows that every analysis reads: the frozen outputs, their ratings, and the per-item table."""
