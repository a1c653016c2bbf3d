"""The training recipes, by the names that commands take and runs store."""

from typing import Any

from artsim.ai_detection.train import RECIPE as ORIGIN_RECIPE
from artsim.artwork_detection.train import RECIPE as CANVAS_RECIPE
from artsim.baselines.dinov2.finetune import RECIPE as FINETUNE_RECIPE
from artsim.baselines.dinov2.train import RECIPE as BASELINE_RECIPE
from artsim.baselines.protocol.train import RECIPE as PROTOCOL_RECIPE
from artsim.baselines.siamese.train import RECIPE as SIAMESE_RECIPE
from artsim.copy_detection.train import RECIPE as SOURCE_RECIPE
from artsim.pair_similarity.train import RECIPE as PAIRS_RECIPE
from artsim.runtime.errors import ArtsimError
from artsim.style_retrieval.train import RECIPE as ARTIST_RECIPE
from artsim.training.recipe import Recipe

RECIPES: dict[str, Recipe[Any]] = {
    "artist": ARTIST_RECIPE,
    "baseline": BASELINE_RECIPE,
    "canvas": CANVAS_RECIPE,
    "finetune": FINETUNE_RECIPE,
    "origin": ORIGIN_RECIPE,
    "pairs": PAIRS_RECIPE,
    "protocol": PROTOCOL_RECIPE,
    "siamese": SIAMESE_RECIPE,
    "source": SOURCE_RECIPE,
}


def list_recipe_names() -> list[str]:
    return list(RECIPES)


def get_recipe(name: str) -> Recipe[Any]:
    if name not in RECIPES:
        raise ArtsimError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    return RECIPES[name]
