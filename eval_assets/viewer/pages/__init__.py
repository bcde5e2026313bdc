"""One file for each page. A page is a function from a `Visit` to HTML."""
