"""The typed form of an origin checkpoint's `info`. In table rows, aliases are column headings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from artsim.encoders.checkpoint import StoredRecord
from artsim.encoders.head import ModelInfo
from artsim.metrics.results import Estimate

CLASS_TITLES = {"painting": "Paintings", "generated": "Generated"}  # by `Item.role`

_Rate = Annotated[float, Field(gt=0, le=1)]  # never 0, since it is shown as "1 in n"


class DetectionRates(StoredRecord):
    """Out-of-fold rates. Inconclusive images count toward none of them."""

    false_positive_rate: Annotated[_Rate, Field(alias="accused")]
    true_positive_rate: Annotated[_Rate, Field(alias="caught")]
    false_negative_rate: Annotated[_Rate, Field(alias="missed")]


class MediumMetrics(StoredRecord):
    """Out-of-fold rates on the images that the medium classifier assigns to one kind of art."""

    medium: str  # a value of `Item.medium`
    threshold: float  # the logit from which such an image is `ai`
    should_abstain: bool  # it has too few paintings to bound its false positive rate
    negative_count: int
    domain_count: int  # of the negatives
    positive_count: int
    false_positive_rate: Estimate | None
    true_positive_rate: Estimate | None
    false_negative_rate: Estimate | None


class ComparisonMetrics(StoredRecord):
    """Out-of-fold rates of the comparison of a query with its reference."""

    threshold: float
    negative_count: int
    positive_count: int
    false_positive_rate: Estimate
    true_positive_rate: Estimate


class ThresholdCheck(StoredRecord):
    """The detector's result on a collection that its owner knows to be human art."""

    model: str  # the identity of the detector before any check
    collection: str
    work_count: int
    positive_count: int  # at the thresholds in force before this check
    threshold: float | None  # no lower logit is `ai`; None if no check has needed one


class DomainMetrics(StoredRecord):
    class_title: Annotated[str, Field(alias="Class")]
    domain: Annotated[str, Field(alias="Source")]
    image_count: Annotated[int, Field(alias="Pictures")]
    positive_fraction: Annotated[float, Field(alias="AI")]
    inconclusive_fraction: Annotated[float, Field(alias="Inconclusive")]
    negative_fraction: Annotated[float, Field(alias="No signs")]
    resaved_positive_fraction: Annotated[float | None, Field(alias="AI when resaved")]


class GeneratorMetrics(StoredRecord):
    generator: Annotated[str, Field(alias="Generator")]
    image_count: Annotated[int, Field(alias="Pictures")]
    positive_fraction: Annotated[float, Field(alias="AI")]
    inconclusive_fraction: Annotated[float, Field(alias="Inconclusive")]
    negative_fraction: Annotated[float, Field(alias="No signs")]


class CalibrationBin(StoredRecord):
    probability_range: Annotated[str, Field(alias="Probability")]
    image_count: Annotated[int, Field(alias="Pictures")]
    mean_probability: Annotated[float, Field(alias="Mean probability")]
    generated_fraction: Annotated[float, Field(alias="Really generated")]


class OriginModelInfo(ModelInfo):
    # Logits: `no_ai_signs` at or below the first, and never `ai` below the second.
    thresholds: tuple[float, float]
    rates: DetectionRates
    # What each cross-validation fold held out: a whole domain, or a fifth of the works.
    held_out_unit: Annotated[Literal["sources", "works"], Field(alias="left_out")]
    training_domains: Annotated[list[str], Field(alias="seen_sources")]
    training_splits: Annotated[list[str], Field(alias="splits")]
    domain_metrics: Annotated[list[DomainMetrics], Field(alias="by_source")]
    generator_metrics: Annotated[list[GeneratorMetrics], Field(alias="by_generator")]
    calibration_bins: Annotated[list[CalibrationBin], Field(alias="calibration")]
    # Release 0.1.0 stored none of the following.
    medium_metrics: tuple[MediumMetrics, ...] = ()  # in the order of the classifier's outputs
    comparison: ComparisonMetrics | None = None
    threshold_check: ThresholdCheck | None = None

    @model_validator(mode="after")
    def _validate_threshold_order(self) -> Self:
        if self.thresholds[0] >= self.thresholds[1]:
            raise ValueError(f"thresholds must be in ascending order, got {self.thresholds}")
        return self
