"""Both papers' methods as published, and our models under the second paper's protocol."""
