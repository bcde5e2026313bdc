"""The Python API, which the package's top level offers. docs/python.md is its guide."""
