"""Settings of the `baseline` and `finetune` recipes."""

from typing import Literal

from pydantic import Field

from artsim.baselines.dinov2.model import BackboneId
from artsim.collection.artists import DEFAULT_ARTIST
from artsim.datasets.protocol import ProtocolConfig
from artsim.training.recipe import RecipeSettings

DEFAULT_TOP_BLOCK_COUNT = 2  # the same in both recipes, so they share cached hidden states


class BaselineSettings(RecipeSettings):
    encoder: BackboneId = Field("facebook/dinov2-base", description="The size of DINOv2")
    artist: str = Field(DEFAULT_ARTIST, description="The painter who is imitated")
    train_pictures: int = Field(300, ge=2, description="Training pictures a class, at most")
    held_out_pictures: int = Field(100, ge=1, description="The same for validation and for test")

    def build_protocol_config(self, seed: int) -> ProtocolConfig:
        return ProtocolConfig(self.artist, self.train_pictures, self.held_out_pictures, seed)


class FinetuneSettings(BaselineSettings):
    iterations: int = Field(20_000, ge=1, description="Steps; a CPU takes seconds for each")
    blocks: int = Field(DEFAULT_TOP_BLOCK_COUNT, ge=1, le=24, description="Top blocks to tune")
    batch_size: int = Field(32, ge=1, description="Triplets a step, over all processes")
    learning_rate: float = Field(1e-4, ge=0, description="AdamW's rate")
    weight_decay: float = Field(
        0.01, ge=0, description="AdamW's decay; the paper gives none, so torch's default"
    )
    margin: float = Field(1.0, ge=0, description="Of the triplet loss")
    distance: Literal["euclidean", "cosine"] = Field(
        "euclidean", description="Between unit vectors"
    )
    svm_c: float = Field(1.0, ge=1e-6, description="The SVM's C; lower regularises more")
    validate_every: int = Field(20, ge=1, description="Steps between points of the curves")
