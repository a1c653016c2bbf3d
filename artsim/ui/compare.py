"""The Compare tab: a pair's Siamese score, the score distribution, and the match evidence."""

from pathlib import Path

import gradio as gr

from artsim.copy_detection.inference import match_pictures
from artsim.images.loader import load_picture
from artsim.metrics.plots import plot_histogram
from artsim.metrics.results import Histogram
from artsim.pipeline.comparison import PairModelName, compare, load_pair_model
from artsim.report.exports import serialize_without_paths
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import Document
from artsim.ui.components import (
    clear_upload_after,
    create_image_upload,
    create_panel,
    get_click_action,
)
from artsim.ui.context import TabContext, TabMessage
from artsim.ui.endpoints import UploadPath, add_endpoint
from artsim.ui.evidence import render_pair_evidence
from artsim.ui.examples import PAPER_CASES
from artsim.ui.html import (
    render_button,
    render_card,
    render_card_grid,
    render_chart,
    render_facts,
    render_lead,
    render_note,
    render_section,
    render_tag,
)
from artsim.ui.listeners import ENCODER_QUEUE, PRIVATE

# "query" and "reference" map to paths, and "case" to a key of `PAPER_CASES`. Each is optional.
PairState = dict[str, str]

_ROLE_LABELS = {"query": "suspect", "reference": "original"}  # left to right, as in the evidence
_MODEL_LABELS: dict[PairModelName, str] = {"ours": "Our model", "paper": "The paper's network"}


def build_tab(context: TabContext) -> None:
    pair = gr.State({})
    with gr.Row():
        uploads = {
            role: create_image_upload(f"The {label}", elem_id=f"compare-{label}")
            for role, label in _ROLE_LABELS.items()
        }
    buttons = (render_button(case.title, key) for key, case in PAPER_CASES.items())
    hint = render_note("Or try the paper's cases:")
    cases = create_panel(render_tag("div.buttons", hint, *buttons))
    with gr.Accordion("Settings: our model or the paper's", open=False):
        choices = [(label, name) for name, label in _MODEL_LABELS.items()]
        model = gr.Radio(choices, value="ours", label="Score the pair with")
    result = create_panel(elem_id="comparison")

    for role, upload in uploads.items():

        def set_image(pair: PairState, path: str, role: str = role) -> PairState:
            pair |= {role: path, "case": ""}  # in place, since both uploads can run concurrently
            return pair

        event = context.bind_handler(upload.upload, set_image, [pair, upload], pair)
        clear_upload_after(event, upload)
    context.bind_handler(cases.click, _load_case, None, pair)
    inbox = context.inboxes["compare"]
    context.bind_handler(inbox.change, _receive_pair, inbox, pair)
    gr.on(
        [pair.change, model.input],
        context.catch_user_errors(_render_comparison),
        [pair, model],
        result,
        trigger_mode="always_last",
        **PRIVATE,
        **ENCODER_QUEUE,
    )
    add_endpoint(context, "compare", _compare_files, **ENCODER_QUEUE)


def _load_case(event: gr.EventData) -> PairState:
    key = get_click_action(event)
    if not (case := PAPER_CASES.get(key)):
        raise ArtsimError(f"The case must be one of {', '.join(PAPER_CASES)}, got {key!r}.")
    query, reference = case.query.write_file(), case.reference.write_file()
    return {"query": str(query), "reference": str(reference), "case": key}


def _receive_pair(message: TabMessage) -> PairState:
    query, reference = message.paths
    return {"query": str(query), "reference": str(reference)}


def _render_comparison(pair: PairState, model: PairModelName) -> str:
    images, cards = {}, []
    for role, label in _ROLE_LABELS.items():
        if not (path := pair.get(role)):
            cards.append(render_note(f"Now add the {label}."))
            continue
        try:
            images[role] = load_picture(path).image
            cards.append(render_card(images[role], Path(path).name, f"The {label}", max_size=None))
        except ArtsimError as error:
            cards.append(render_note(f"{Path(path).name}: {error}", is_warning=True))
    grid = render_card_grid(cards, "large")
    if len(images) < 2:
        return grid if pair else ""
    query, reference = images["query"], images["reference"]
    match = match_pictures(query, reference)
    evidence = render_section("Evidence", render_pair_evidence(query, reference, match))
    return grid + _render_score(pair, model, has_match=bool(match)) + evidence


def _render_score(pair: PairState, model: PairModelName, has_match: bool) -> str:
    case = PAPER_CASES.get(pair.get("case", ""))
    results = {
        name: compare(pair["reference"], pair["query"], model=name)
        for name in (_MODEL_LABELS if case else [model])
    }
    result, info = results[model], load_pair_model(model).info
    parts = [
        render_lead(result.meaning),
        render_tag("p.similarity", "Similarity ", render_tag("strong", f"{result.similarity:.4f}")),
        render_note(f"{_MODEL_LABELS[model]} scored this pair. The most that it can give is 1."),
    ]
    if has_match and result.similarity < info.threshold:
        warning = "The score is low, yet the pictures line up. The evidence below counts for more."
        parts.insert(1, render_note(warning, is_warning=True))
    if case:
        scores = [(f"{_MODEL_LABELS[n]}, here", f"{r.similarity:.4f}") for n, r in results.items()]
        scores.append(("Published, for the paper's own pictures", case.published_score))
        parts += [render_tag("h3", case.title), render_facts(scores), render_note(case.note)]
    histogram = Histogram("", info.histogram.positive, info.histogram.negative)
    alt = "This pair's score among those of derived and unrelated pairs"
    chart = render_chart(plot_histogram(histogram, result.similarity), alt)
    verdict = render_tag("div.verdict", *parts)
    return render_section("Similarity", render_tag("div.score", verdict, chart))


def _compare_files(a: UploadPath, b: UploadPath, model: PairModelName = "ours") -> Document:
    """The cosine of two pictures' Siamese embeddings, and what it means."""
    if not (a and b):
        raise ArtsimError(f"`{'b' if a else 'a'}` must be an uploaded image, got none.")
    return serialize_without_paths(compare(a, b, model=model))
