from pathlib import Path

import numpy as np

from artsim.datasets.protocol import ARTIST, IMITATION
from artsim.datasets.records import DataSet, Item
from artsim.encoders.head import DINO_EMBEDDING
from artsim.runtime.progress import ignore_progress
from artsim.style_retrieval import recognition


def test_raw_encoder_threshold_maximizes_validation_accuracy(monkeypatch):
    """Balanced accuracy would select 0.8, which mislabels two authentic images to detect one."""
    validation = {0.3: IMITATION, 0.5: ARTIST, 0.6: ARTIST, 0.7: IMITATION}
    validation |= dict.fromkeys((0.9, 0.91, 0.92, 0.93), ARTIST)
    items = [Item(path=Path("1"), role="painting", genre=ARTIST, split="train")]
    items += [
        Item(path=Path(str(cosine)), role="painting", genre=label, split="val")
        for cosine, label in validation.items()
    ]

    def embed_file_names(model, items, progress):
        angles = np.arccos([float(item.path.name) for item in items])
        return np.stack([np.cos(angles), np.sin(angles)], 1)

    monkeypatch.setattr(recognition, "embed_items", embed_file_names)
    predictions = recognition.predict_protocol(
        DINO_EMBEDDING, DataSet("", items, []), items[1:], ignore_progress
    )
    assert predictions.classifier_name == "Cosine below 0.400"
