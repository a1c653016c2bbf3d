"""Align two images, and measure their agreement in the common region."""
