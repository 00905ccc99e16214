"""The book's first page, on which a reader sizes a fleet."""
