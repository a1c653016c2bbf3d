"""The second paper's figure: one query's label, and three rows of what it retrieves."""

import os
from pathlib import Path

import numpy as np

from artsim.baselines.query_figure import QueryFigure, RetrievedImage
from artsim.datasets.protocol import (
    ARTIST,
    CLASSES,
    IMITATION,
    OTHER,
    get_class_labels,
    is_relevant,
    sample_protocol,
)
from artsim.datasets.reading import load_data
from artsim.datasets.records import Item
from artsim.pipeline.evaluation import find_model, select_data
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import PathLike
from artsim.runtime.progress import Progress, ignore_progress
from artsim.style_retrieval.protocol_evaluation import get_class_names, get_protocol_config
from artsim.style_retrieval.recognition import predict_protocol

_ROW_LENGTH = 6


def query_figure(
    recipe: str,
    data: PathLike,
    query: PathLike | int = 0,
    *,
    truth: str = IMITATION,
    imitations: bool = False,
    run: str | None = None,
    progress: Progress = ignore_progress,
) -> QueryFigure:
    """`query` is the path of an image of class `truth`, or the index of a test image of that class.

    `imitations` adds the plagiarized training images to the database.
    """
    if truth not in CLASSES:
        raise ArtsimError(f"A query's class (truth) is one of {', '.join(CLASSES)}, got {truth!r}.")
    head, record = find_model(recipe, run)
    if head.checkpoint.role != "artist":
        raise ArtsimError(f"The figure needs a model that ranks by artist, which {recipe} is not.")
    protocol = get_protocol_config(head)
    selection = select_data(record, os.fspath(data), None, None, None)
    sample = sample_protocol(load_data(selection, progress), protocol)
    if isinstance(query, int):
        test_items = [item for item in sample.select_splits("test").items if item.genre == truth]
        query_item = test_items[query % len(test_items)]
    else:
        query_item = Item(path=Path(query))
    predictions, database = (
        predict_protocol(head, sample, [query_item], progress),
        sample.select_splits("train"),
    )
    scores, database_labels, class_names = (
        predictions.similarity[0],
        get_class_labels(database),
        get_class_names(protocol),
    )
    is_hit = is_relevant(truth, database_labels)

    def build_row(*classes: str) -> list[RetrievedImage]:
        ranked = [i for i in np.argsort(-scores) if database_labels[i] in classes][:_ROW_LENGTH]
        return [
            RetrievedImage(
                database.items[i].path,
                class_names[database_labels[i]],
                float(scores[i]),
                not is_hit[i],
            )
            for i in ranked
        ]

    rows = {
        "Nearest in the database": build_row(*CLASSES) if imitations else build_row(ARTIST, OTHER),
        f"Nearest by {protocol.artist}": build_row(ARTIST),
        "Nearest by other painters": build_row(OTHER),
    }
    is_plagiarized = bool(predictions.plagiarism_scores[0] > 0)
    label = "plagiarized" if is_plagiarized else "authentic"
    return QueryFigure(
        query_item.path, class_names[truth], label, is_plagiarized != (truth == IMITATION), rows
    )
