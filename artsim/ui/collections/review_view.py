"""Render the review of a catalog's columns and first rows, and of an export's destination."""

from dataclasses import dataclass, field

from markupsafe import Markup

from artsim.collection.importers.catalog_columns import COLUMN_TARGETS
from artsim.collection.importers.catalog_preview import CatalogPreview, TablePreview
from artsim.collection.importers.catalog_updates import CatalogUpdate
from artsim.collection.labels import format_field_label
from artsim.jobs.collections import AddSources
from artsim.runtime.formatting import format_count
from artsim.ui.html import (
    join_markup,
    render_button,
    render_details,
    render_lead,
    render_note,
    render_table,
    render_tag,
)

_MAX_CELL_LENGTH = 120
_MAX_LISTED_ROWS = 200
_MAX_EXPANDED_COLUMNS = 12  # the other columns of a wider table start collapsed
_PREVIEW_FIELDS = ("file", "inventory_number", "artist", "title", "year")
_TARGET_LABELS = {
    "file": "Picture's file or URL",
    "page": "Web page",
    "forename": "Artist's first name",
    "qualifier": "Attribution (after, circle of…)",
    "role": "Artist's role",
    "sha256": "Picture's SHA-256",
    "keep": "Keep as it is",
    "ignore": "Leave out",
}


@dataclass(frozen=True)
class ExportTarget:
    exported_name: str
    new_name: str  # of the collection that an import creates or repairs
    is_repair: bool


@dataclass(frozen=True)
class Review:
    name: str  # of the collection to add to
    sources: AddSources
    preview: CatalogPreview
    export: ExportTarget | None = None
    columns: dict[str, str] = field(default_factory=dict)  # the targets that the owner has changed
    is_existing: bool = False  # the collection `name` exists
    update: CatalogUpdate | None = None  # what the catalog changes in that collection
    is_applied: bool = False


def render_review(review: Review) -> Markup:
    if review.export:
        return _render_export(review, review.export)
    preview, update = review.preview, review.update
    can_add = bool(preview.image_count or preview.remote_count) and not preview.problems
    if update and review.is_applied and not can_add:
        return render_lead(update.format_summary(is_applied=True))
    hint = 'To correct works that are there already, put their collection in "Add to collection".'
    return render_tag(
        "div.review",
        render_tag("h2", "Check how the catalogue is read"),
        *(_render_table(table, is_first=not index) for index, table in enumerate(preview.tables)),
        render_note('Choose the column that is the "Picture\'s file or URL".', is_warning=True)
        if preview.problems and not update
        else render_lead(preview.message)
        if can_add or not update
        else None,
        _render_update(update, review) if update else None,
        render_note(hint) if not review.is_existing and not preview.image_count else None,
        render_tag(
            "div.buttons", *_list_buttons(review, can_add), render_button("Cancel", "cancel")
        ),
    )


def _list_buttons(review: Review, can_add: bool) -> list[Markup]:
    preview, update, buttons = review.preview, review.update, []
    if can_add and preview.image_count:
        text = f"Add {format_count(preview.image_count, 'picture')} to {review.name}"
        buttons.append(render_button(text, "add", data_primary=""))
    if can_add and preview.remote_count:
        verb = "Add them, and download" if preview.image_count else "Download"
        text = f"{verb} {format_count(preview.remote_count, 'picture')} from the URLs"
        buttons.append(render_button(text, "fetch"))
    if update and update.changed_count and not review.is_applied:
        text = f"Change {format_count(update.changed_count, 'work')} in {review.name}"
        buttons.append(render_button(text, "apply", data_primary=""))
    elif review.is_existing and can_add and not update:
        buttons.append(render_button("Correct the works that are there already…", "compare"))
    return buttons


def _render_table(table: TablePreview, is_first: bool) -> Markup:
    def render_columns(headers: list[str]) -> Markup:
        return render_tag("div.columns", *(_render_column(table, header) for header in headers))

    headers = list(table.columns)
    other_headers = (
        [h for h in headers if table.columns[h] == "keep"]
        if len(headers) > _MAX_EXPANDED_COLUMNS
        else []
    )
    rows = [[_shorten_text(getattr(r, name)) for name in _PREVIEW_FIELDS] for r in table.records]
    summary = f"{format_count(len(other_headers), 'other column')}, kept with each work"
    parts = (
        render_columns([header for header in headers if header not in other_headers]),
        render_details(summary, render_columns(other_headers)) if other_headers else None,
        render_table([format_field_label(name) for name in _PREVIEW_FIELDS], rows),
    )
    return (
        join_markup([render_note(table.name), *parts])
        if is_first
        else render_details(table.name, *parts)
    )


def _render_column(table: TablePreview, header: str) -> Markup:
    selected_target = table.columns[header]
    options = (
        render_tag(
            "option",
            _TARGET_LABELS.get(target) or format_field_label(target),
            value=target,
            selected="" if target == selected_target else None,
        )
        for target in COLUMN_TARGETS
    )
    return render_tag(
        "div",
        render_tag("strong", header),
        render_tag("select", *options, data_header=header, aria_label=f"Read {header} as"),
        render_tag("small", _shorten_text(table.examples[header]) or "(empty)"),
    )


def _render_update(update: CatalogUpdate, review: Review) -> Markup:
    changes = [
        [str(change.id), change.file, change.field, *map(_shorten_text, (change.old, change.new))]
        for change in update.changes[:_MAX_LISTED_ROWS]
    ]
    skipped = [[item.file, item.error] for item in update.skipped[:_MAX_LISTED_ROWS]]
    parts = [render_lead(update.format_summary(review.is_applied))]
    for label, count, headings, rows in (
        ("The changes", len(update.changes), ["Work", "File", "What", "Old", "New"], changes),
        ("What was skipped, and why", len(update.skipped), ["Skipped", "Why"], skipped),
    ):
        if rows:
            suffix = f" (the first {len(rows)} of {count:,})" if count > len(rows) else ""
            parts.append(render_details(label + suffix, render_table(headings, rows)))
    return join_markup(parts)


def _render_export(review: Review, export: ExportTarget) -> Markup:
    import_text = f"Import as the new collection “{export.new_name}”"
    if export.is_repair:
        import_text = f"Repair “{export.new_name}” with it"
    other_text = (
        f"Merge into “{review.name}”" if review.is_existing else f"Import as “{review.name}”"
    )
    return render_tag(
        "div.review",
        render_lead(f"This is an export of the collection “{export.exported_name}”."),
        render_tag(
            "div.buttons",
            render_button(import_text, "import", data_primary=""),
            render_button(other_text, "add") if review.name != export.new_name else None,
            render_button("Cancel", "cancel"),
        ),
    )


def _shorten_text(text: str) -> str:
    return text if len(text) <= _MAX_CELL_LENGTH else f"{text[:_MAX_CELL_LENGTH]}…"
