"""Recipes, and the resumable loop that they share."""
