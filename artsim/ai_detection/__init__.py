"""The origin finding: whether an image is AI-generated, from its metadata and its pixels."""
