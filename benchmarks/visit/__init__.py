"""One command for a short visit to a GPU."""
