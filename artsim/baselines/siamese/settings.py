"""Settings of the `siamese` recipe."""

from pydantic import Field, field_validator

from artsim.training.recipe import RecipeSettings


class SiameseSettings(RecipeSettings):
    epochs: int = Field(20, ge=1, description="Passes over the pairs, at most")
    batch_size: int = Field(32, ge=1, description="Triplets a step, over all processes")
    learning_rate: float = Field(3e-4, ge=0, description="AdamW's rate")
    weight_decay: float = Field(1e-4, ge=0, description="AdamW's decay")
    temperature: float = Field(0.07, ge=1e-3, description="Of the InfoNCE loss")
    patience: int = Field(
        5, ge=0, description="Stop after this many epochs without gain; 0 never does"
    )
    halve_after: int = Field(
        3, ge=0, description="Halve the rate after this many such epochs; 0 never does"
    )
    layers: int = Field(2, ge=0, le=24, description="Transformer layers")
    heads: int = Field(8, ge=1, description="Attention heads; a divisor of 512")
    feed_forward: int = Field(1024, ge=1, description="Width inside a layer")
    dropout: float = Field(0.1, ge=0, le=0.9, description="In every layer")
    captions: bool = Field(True, description="Fuse captions when the data have them")
    text_weight: float = Field(0.3, ge=0, description="Of the loss between captions")
    cross_weight: float = Field(0.3, ge=0, description="Of the loss between pictures and captions")
    both_splits: bool = Field(
        True, description="Also train on 70/15/15 and 80/10/10, for the paper's table"
    )

    @field_validator("heads")
    @classmethod
    def _validate_head_count(cls, head_count: int) -> int:
        if 512 % head_count:
            raise ValueError("must divide the embedding dimension 512")
        return head_count
