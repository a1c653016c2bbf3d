"""Locate the canvas inside a frame, a mount, a wall or a page."""
