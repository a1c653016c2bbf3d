"""The frozen encoders, their feature cache, and the checkpoints of the heads built on them."""
