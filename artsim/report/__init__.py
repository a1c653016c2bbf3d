"""Format examination results as text, PDF, CSV and JSON."""
