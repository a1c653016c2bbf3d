"""Package the workbench for a Hugging Face Space."""
