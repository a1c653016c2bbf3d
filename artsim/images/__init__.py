"""Image decoding, PDF extraction, transforms and augmentations."""
