"""The classifier on intermediates: ridge regression with a quadratic kernel.

One Cholesky factorization gives both the model and the exact out-of-fold scores of any group of
rows, so leave-one-group-out cross-validation needs no refit.
"""

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from artsim.runtime.progress import Progress

_QUADRATIC_WEIGHT = 0.5  # of the kernel's quadratic term, relative to its linear term
_RANK = 256  # dropping the remaining eigenvalues changes a score by about 0.001


class QuadraticKernelRidge:
    """Fits the targets' difference from `prior`. Memory is O(len(vectors) ** 2).

    Without an intercept, centered vectors have to supply the targets' mean, which leaks a
    held-out group's label into its scores. `intercept_variance` is the kernel's constant term.
    """

    def __init__(
        self,
        vectors: np.ndarray,
        targets: np.ndarray,
        sample_weights: np.ndarray,
        *,
        ridge: float,
        prior: float,
        progress: Progress,
        intercept_variance: float = 0,
    ) -> None:
        self._vectors, self._prior, self._intercept_variance = vectors, prior, intercept_variance
        self._targets = targets.astype(np.float32) - prior
        progress(0, 3, "Fitting the classifier")
        kernel = self._compute_kernel(vectors)
        kernel[np.diag_indices(len(kernel))] += ridge * sample_weights.mean() / sample_weights
        progress(1, 3, "Fitting the classifier")
        factor = scipy.linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        progress(2, 3, "Fitting the classifier")
        self._inverse_factor, _ = lapack.strtri(factor, lower=1, overwrite_c=1)
        self._dual_coefficients = self._inverse_factor.T @ (self._inverse_factor @ self._targets)

    def predict_held_out(self, mask: np.ndarray) -> np.ndarray:
        """Return the scores of the rows in `mask` under a model fitted without all of them."""
        return np.asarray(self._targets[mask] - self._compute_residuals(mask) + self._prior)

    def predict_without(self, mask: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """Return the scores of `queries` under a model fitted without the rows in `mask`."""
        coefficients = self._dual_coefficients
        if mask.any():
            correction = self._inverse_factor[:, mask] @ self._compute_residuals(mask)
            coefficients = coefficients - self._inverse_factor.T @ correction
        return np.asarray(self._compute_kernel(queries) @ coefficients + self._prior)

    def _compute_residuals(self, mask: np.ndarray) -> np.ndarray:
        columns = self._inverse_factor[:, mask]
        factor = scipy.linalg.cho_factor(columns.T @ columns, overwrite_a=True, check_finite=False)
        return np.asarray(scipy.linalg.cho_solve(factor, self._dual_coefficients[mask]))

    def _compute_kernel(self, queries: np.ndarray) -> np.ndarray:
        kernel = queries @ self._vectors.T
        for row in kernel:
            row += _QUADRATIC_WEIGHT * row * row + self._intercept_variance
        return np.asarray(kernel)

    def export_weights(self, scale: float, shift: float) -> dict[str, np.ndarray]:
        """Return tensors with which `compute_quadratic_score` gives `scale * score + shift`."""
        weighted = self._vectors.T * self._dual_coefficients
        eigenvalues, eigenvectors = np.linalg.eigh(weighted @ self._vectors)
        top_indices = np.argsort(-np.abs(eigenvalues))[:_RANK]
        intercept = self._prior + self._intercept_variance * self._dual_coefficients.sum()
        return {
            "axes": eigenvectors[:, top_indices],
            "curvatures": scale * _QUADRATIC_WEIGHT * eigenvalues[top_indices],
            "slope": scale * weighted.sum(1),
            "bias": np.array([scale * intercept + shift], np.float32),
        }


def compute_balanced_weights(labels: np.ndarray, domains: np.ndarray) -> np.ndarray:
    """Return sample weights that sum to 0.5 for each value of the boolean `labels`.

    Within a class, a domain's total weight is proportional to the square root of its size.
    """
    weights = np.empty(len(labels))
    for mask in (labels, ~labels):
        _, indices, counts = np.unique(domains[mask], return_inverse=True, return_counts=True)
        weights[mask] = counts[indices] ** -0.5
        weights[mask] /= 2 * weights[mask].sum()
    return weights
