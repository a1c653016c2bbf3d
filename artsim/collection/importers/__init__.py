"""Importers for local files and for open collections on the web."""
