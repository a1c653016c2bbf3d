"""Nearest neighbors by artist embedding, and the style finding."""
