"""The first paper: a transformer head on frozen CLIP embeddings."""
