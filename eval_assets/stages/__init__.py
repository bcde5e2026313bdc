"""One file per stage of the graph: tables in, tables out. graph.py puts them in order."""
