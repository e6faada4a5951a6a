"""One reader per file format. Each gives values as the file has them."""
