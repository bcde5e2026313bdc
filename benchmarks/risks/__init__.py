"""Simulated evaluations whose truth is known. coverage.py runs them all, and the tests run a few."""
