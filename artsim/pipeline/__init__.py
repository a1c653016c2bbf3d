"""The examination stages, the model registry, and the operations that combine several models."""
