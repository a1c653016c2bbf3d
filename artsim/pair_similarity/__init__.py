"""The Siamese similarity of two images."""
