"""The second paper's table: accuracy by class and overall, and mAP."""

import numpy as np

from artsim.datasets.protocol import (
    ARTIST,
    CLASSES,
    IMITATION,
    OTHER,
    ProtocolConfig,
    get_class_labels,
    is_relevant,
    sample_protocol,
)
from artsim.datasets.records import DataSet
from artsim.encoders.head import Head, StoredFeature
from artsim.metrics.results import (
    MAX_MISCLASSIFICATIONS,
    Cell,
    Histogram,
    Misclassification,
    Results,
    Table,
)
from artsim.metrics.statistics import (
    compute_average_precisions,
    estimate_balanced_accuracy,
    estimate_mean,
)
from artsim.runtime.progress import Progress, ignore_progress
from artsim.style_retrieval.recognition import (
    ProtocolPredictions,
    get_protocol_info,
    predict_protocol,
)
from artsim.training.embeddings import BASELINE_FEATURES, get_model_title

_PUBLISHED_METRICS = {  # accuracy for each of CLASSES, overall accuracy, mAP
    "Published baseline (other data)": (0.98, 0.96, 0.975, 0.972, 0.29),
    "Published learned method (other data)": (0.99, 0.81, 0.98, 0.927, 0.412),
}
# The overview merges only tables with equal notes, so a note must not depend on the model.
_RECOGNITION_NOTE = (
    "Balanced accuracy is the mean of the accuracies on plagiarized and on authentic pictures. "
    "As in the paper, a threshold maximises accuracy on validation; ours applies to the cosine "
    "with the nearest authentic training picture, which the paper leaves open. Deviation: the "
    "SVMs weight the two classes equally, where the paper mentions no class weights. Brackets "
    "hold 95% intervals."
)
_RETRIEVAL_NOTE = (
    "The artist's own works are right for them and for their imitations, and other painters' "
    "works for other painters'. The imitations are in the database only for the last column, "
    "where retrieving one is always wrong."
)


def get_protocol_config(head: Head) -> ProtocolConfig:
    return get_protocol_info(head).protocol


def get_class_names(protocol: ProtocolConfig) -> dict[str, str]:
    return {ARTIST: protocol.artist, IMITATION: "Plagiarized", OTHER: "Other"}


def evaluate_protocol(
    head: Head,
    data: DataSet,
    split_name: str,
    progress: Progress = ignore_progress,
    controls: dict[str, Head] | None = None,
) -> Results:
    """`controls` maps a row name to a further model, shown between `head` and the raw encoders."""
    protocol = get_protocol_config(head)
    sample = sample_protocol(data, protocol)
    database, queries = sample.select_splits("train"), sample.select_splits(split_name)
    database_labels, query_labels = get_class_labels(database), get_class_labels(queries)
    class_names, title = get_class_names(protocol), get_model_title(head)
    if iteration_count := get_protocol_info(head).iterations:
        title += f", {iteration_count:,} iterations"
    models: dict[str, Head | StoredFeature] = {title: head, **(controls or {}), **BASELINE_FEATURES}
    predictions = {
        method: predict_protocol(model, sample, queries.items, progress)
        for method, model in models.items()
    }

    recognition, retrieval = [], []
    for method, output in predictions.items():
        metrics = _compute_recognition_metrics(output, query_labels, class_names)
        recognition.append({"Method": method, **metrics})
        metrics = _compute_retrieval_metrics(output, query_labels, database_labels, class_names)
        retrieval.append({"Method": method, **metrics})
    for method, (*by_class, accuracy, mean_average_precision) in _PUBLISHED_METRICS.items():
        accuracies = dict(zip(class_names.values(), by_class, strict=True))
        recognition.append({"Method": method, **accuracies, "Accuracy": accuracy})
        retrieval.append({"Method": method, "mAP": mean_average_precision})

    def format_class_counts(labels: np.ndarray) -> str:
        return ", ".join(f"{(labels == c).sum()} {class_names[c]}" for c in CLASSES)

    tables = [
        Table(
            "Recognition: authentic or plagiarized",
            recognition,
            f"Queries: {format_class_counts(query_labels)}. {_RECOGNITION_NOTE}",
        ),
        Table(
            "Retrieval: mean average precision",
            retrieval,
            f"Database: {format_class_counts(database_labels)}. {_RETRIEVAL_NOTE}",
        ),
    ]
    scores, is_imitation = predictions[title].plagiarism_scores, query_labels == IMITATION
    histogram = Histogram(
        title,
        scores[is_imitation].tolist(),
        scores[~is_imitation].tolist(),
        ("Plagiarized", "Authentic"),
        "Classifier's score; above 0 is plagiarized",
    )
    errors = _list_misclassifications(predictions[title], database, queries, class_names)
    return Results(tables, [histogram], errors)


def _compute_recognition_metrics(
    predictions: ProtocolPredictions, query_labels: np.ndarray, class_names: dict[str, str]
) -> dict[str, Cell]:
    is_imitation = query_labels == IMITATION
    is_correct = (predictions.plagiarism_scores > 0) == is_imitation
    return {
        **{class_names[c]: float(is_correct[query_labels == c].mean()) for c in CLASSES},
        "Accuracy": estimate_mean(is_correct),
        "Balanced accuracy": estimate_balanced_accuracy(is_correct, is_imitation),
        "Decided by": predictions.classifier_name,
    }


def _compute_retrieval_metrics(
    predictions: ProtocolPredictions,
    query_labels: np.ndarray,
    database_labels: np.ndarray,
    class_names: dict[str, str],
) -> dict[str, Cell]:
    relevance = is_relevant(query_labels[:, None], database_labels)
    authentic = database_labels != IMITATION
    precisions = compute_average_precisions(
        predictions.similarity[:, authentic], relevance[:, authentic]
    )
    return {
        **{class_names[c]: float(precisions[query_labels == c].mean()) for c in CLASSES},
        "mAP": estimate_mean(precisions),
        "mAP with imitations": estimate_mean(
            compute_average_precisions(predictions.similarity, relevance)
        ),
    }


def _list_misclassifications(
    predictions: ProtocolPredictions,
    database: DataSet,
    queries: DataSet,
    class_names: dict[str, str],
) -> list[Misclassification]:
    """Return the most confident misclassifications, then the queries with the lowest AP."""
    query_labels, database_labels = get_class_labels(queries), get_class_labels(database)
    authentic = np.flatnonzero(database_labels != IMITATION)
    scores = predictions.similarity[:, authentic]
    precisions = compute_average_precisions(
        scores, is_relevant(query_labels[:, None], database_labels[authentic])
    )
    error_margins = np.where(
        query_labels == IMITATION, -predictions.plagiarism_scores, predictions.plagiarism_scores
    )
    selected = [
        (
            row,
            f"Wrongly labelled {'authentic' if query_labels[row] == IMITATION else 'plagiarized'}",
        )
        for row in np.argsort(-error_margins)[: MAX_MISCLASSIFICATIONS // 2]
        if error_margins[row] > 0
    ]
    worst = np.argsort(precisions)[: MAX_MISCLASSIFICATIONS - len(selected)]
    selected += [(row, f"Average precision {precisions[row]:.2f}") for row in worst]
    misclassifications = []
    for row, caption in selected:
        nearest = [database.items[i] for i in authentic[np.argsort(-scores[row])[:2]]]
        images = [(str(queries.items[row].path), f"Query: {class_names[query_labels[row]]}")]
        images += [(str(item.path), f"Retrieved: {class_names[item.genre]}") for item in nearest]
        misclassifications.append(Misclassification(caption, images))
    return misclassifications
