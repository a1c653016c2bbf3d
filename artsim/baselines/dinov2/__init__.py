"""The second paper: frozen and fine-tuned DINOv2."""
