"""Reference collections: the SQLite store, its search indexes and its importers."""
