"""A linear projection that maximizes between-pair variance relative to within-pair variance."""

import numpy as np
import scipy.linalg


class Discriminant:
    """Accumulates moments batch by batch, so memory does not grow with the number of pairs."""

    def __init__(self) -> None:
        self._total_weight = 0.0
        # Scalars until the first batch gives them a shape.
        self._midpoint_sum = self._midpoint_scatter = self._within_scatter = np.zeros(
            (), np.float32
        )

    def add_pairs(self, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> None:
        scale = np.sqrt(weights, dtype=np.float32)[:, None]
        midpoints, deviations = (first + second) / 2 * scale, (first - second) / 2 * scale
        self._total_weight += float(weights.sum())
        self._midpoint_sum = self._midpoint_sum + (midpoints * scale).sum(0)
        self._midpoint_scatter = self._midpoint_scatter + midpoints.T @ midpoints
        self._within_scatter = self._within_scatter + deviations.T @ deviations

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self._midpoint_sum / self._total_weight)

    def compute_projection(
        self, dimension_count: int, shrinkage: float, eigenvalue_power: float = 0
    ) -> np.ndarray:
        """Return columns by descending variance ratio, scaled by `ratio ** eigenvalue_power`."""
        between = self._midpoint_scatter / self._total_weight - np.outer(self.mean, self.mean)
        within = self._within_scatter / self._total_weight
        size = len(within)
        ridge = shrinkage * np.trace(within) / size + 1e-9
        within = within + ridge * np.eye(size, dtype=np.float32)
        ratios, directions = scipy.linalg.eigh(
            between, within, subset_by_index=[size - dimension_count, size - 1]
        )
        directions = directions * np.maximum(ratios, 1e-6) ** eigenvalue_power
        return np.asarray(directions[:, ::-1] / np.abs(directions).max(), np.float32)
