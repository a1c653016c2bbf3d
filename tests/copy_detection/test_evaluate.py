import random

import pytest
from PIL import Image

import artsim
from artsim.copy_detection.evaluate import compute_outcome, summarize_outcomes
from artsim.copy_detection.inference import is_match
from artsim.copy_detection.trials import HUMAN_NEGATIVE, LabeledQuery, run_trials
from artsim.datasets.records import Item
from artsim.encoders.cache import Sample
from artsim.images.augmentations import render_wall_scene
from artsim.pipeline.registry import load_bundled_model
from artsim.runtime.home import get_bundled_directory
from artsim.runtime.progress import ignore_progress


def test_evaluation_outcomes_equal_find_source_results(home, tmp_path, painting_loader):
    references = {name: painting_loader(name) for name in ("aigues-mortes", "galette", "poppies")}
    references["repaint"] = Image.open(get_bundled_directory("assets") / "cases" / "case-1.jpg")
    works = [Item(path=tmp_path / f"{name}.png", family=name) for name in references]
    for work in works:
        references[work.family].save(work.path)
    artsim.add_to_collection("references", tmp_path)
    queries = []
    for group, kind, image in (
        ("aigues-mortes", "copy", references["aigues-mortes"].reduce(2)),  # has a second version
        ("galette", "copy", render_wall_scene(references["galette"], random.Random(0))),
        ("poppies", "copy", Image.new("RGB", (500, 400), "white")),
        ("the-harvesters", HUMAN_NEGATIVE, painting_loader("the-harvesters")),
    ):
        image.save(path := tmp_path / f"query-{group}.png")
        queries.append(LabeledQuery(Sample(path), group, kind))

    model = load_bundled_model("source")
    trials = list(run_trials(model, works, queries, ignore_progress))
    outcomes = [compute_outcome(model, trial) for trial in trials]

    match_counts = []
    for trial, outcome in zip(trials, outcomes, strict=True):
        source = artsim.examine(trial.query.sample.path, collection="references").source
        matches = [work.path.name for candidate, work in trial.candidates if is_match(candidate)]
        match_counts.append(len(matches))
        assert outcome.is_match == (source is not None)
        if source:
            assert outcome.best_work.path.name == source.file
            assert matches == [work.file for work in (source, *source.versions)]
            # A collection stores JPEG previews, and an evaluation reads the files themselves.
            assert outcome.confidence == pytest.approx(source.confidence, abs=0.01)
    assert match_counts == [2, 1, 0, 0]
    copy_row = summarize_outcomes(outcomes).tables[0].rows[0]
    assert copy_row["Right work named"].value == pytest.approx(2 / 3)  # the blank query counts
