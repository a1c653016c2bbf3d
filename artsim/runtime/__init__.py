"""Shared infrastructure: the home directory, the device, errors, atomic writes and migrations."""
