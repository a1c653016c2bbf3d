"""The reference images of a search: a collection, or arrays in memory."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image

from artsim.collection.features import read_features
from artsim.collection.index import search_index
from artsim.collection.store import Collection
from artsim.encoders.head import StoredFeature

ScoresById = dict[int, float]


class References(Protocol):
    def __len__(self) -> int: ...

    def search_index(self, feature: StoredFeature, queries: np.ndarray, k: int) -> list[ScoresById]:
        """Return the `k` highest inner products for each row of `queries`, in descending order."""

    def read_features(self, feature: StoredFeature, ids: Iterable[int]) -> Mapping[int, np.ndarray]:
        """Return the arrays of those `ids` that still exist."""

    def load_pixels(self, work_id: int) -> np.ndarray: ...


@dataclass(frozen=True)
class CollectionReferences:
    collection: Collection

    def __len__(self) -> int:
        return len(self.collection)

    def search_index(self, feature: StoredFeature, queries: np.ndarray, k: int) -> list[ScoresById]:
        return search_index(self.collection, feature, queries, k)

    def read_features(self, feature: StoredFeature, ids: Iterable[int]) -> Mapping[int, np.ndarray]:
        return read_features(self.collection, feature, ids)

    def load_pixels(self, work_id: int) -> np.ndarray:
        return np.asarray(self.collection.load_preview_image(work_id))


@dataclass(frozen=True)
class InMemoryReferences:
    """A work's id is its row index."""

    features: Mapping[str, np.ndarray]  # keyed by `StoredFeature.name`
    load_image: Callable[[int], Image.Image]
    ids: np.ndarray  # the rows to search

    def __len__(self) -> int:
        return len(self.ids)

    def search_index(self, feature: StoredFeature, queries: np.ndarray, k: int) -> list[ScoresById]:
        rows = self.features[feature.name]
        products = rows.reshape(-1, rows.shape[-1]) @ queries.T
        scores = products.reshape(len(rows), -1, len(queries)).max(1)[self.ids].T
        top_indices = np.argsort(-scores)[:, :k]
        return [
            dict(zip(self.ids[indices].tolist(), row[indices].tolist(), strict=True))
            for row, indices in zip(scores, top_indices, strict=True)
        ]

    def read_features(self, feature: StoredFeature, ids: Iterable[int]) -> Mapping[int, np.ndarray]:
        return {work_id: self.features[feature.name][work_id] for work_id in ids}

    def load_pixels(self, work_id: int) -> np.ndarray:
        return np.asarray(self.load_image(work_id))
