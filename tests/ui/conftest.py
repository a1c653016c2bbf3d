"""Fixtures of other test packages that the Generate and Collections tabs need."""

from tests.collection.conftest import service
from tests.generation.conftest import blip, clip_tokenizer, painting, refiner, small_output_area

__all__ = ["blip", "clip_tokenizer", "painting", "refiner", "service", "small_output_area"]
