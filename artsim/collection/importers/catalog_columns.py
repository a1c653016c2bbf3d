"""Decide which column of a catalog gives which field of a record."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from artsim.collection.artists import tokenize_text
from artsim.collection.attribution import has_qualifier
from artsim.collection.importers.catalog_references import has_image_suffix, is_url
from artsim.collection.records import EDITABLE_FIELDS
from artsim.runtime.errors import ArtsimError

# `qualifier` holds only attribution qualifiers. `role` holds them among other text ("painter").
# A `keep` column is stored under its header, and an `ignore` column is not stored.
COLUMN_TARGETS = (
    "file",
    *EDITABLE_FIELDS,
    "forename",
    "qualifier",
    "role",
    "sha256",
    "keep",
    "ignore",
)
LINK_SUFFIX = " (link)"  # ends the header of the column that holds another column's hyperlinks
KEPT_SUFFIX = " (as catalogued)"  # marks an exported column that must not be read as a field

ColumnMapping = Mapping[str, str]  # one of `COLUMN_TARGETS` by header

# In order of precedence, lower case, and without diacritics or separators.
_ALIASES_BY_TARGET = {
    "file": """file filename filepath path imagefile imagefilename imagepath image picture
        reproductionreference reproductionidentifierurl imagename photo scan originalfilename
        datei dateiname bild bilddatei abbildung foto fichier nomdufichier nomdefichier bestand
        bestandsnaam afbeelding reproductiereferentie immagine nomefile archivo imagen imageurl
        imagelink pictureurl fileurl iiifurl mediaurl bildurl imageweb thumbnailurl thumbnail
        iiifthumburl""",
    "artist": """artist creator painter maker author artistmaker kunstler kunstlerin
        kunstlerinnen maler urheber hersteller artiste auteur peintre createur kunstenaar
        vervaardiger schilder artista autore autor pintor pittore konstnar kunstner
        contributorauthor artistsurname artistlastname surname
        lastname nachname achternaam""",
    "forename": "artistfirstname artistforename firstname forename vorname voornaam prenom",
    "title": """title paintingname artworkname workname nameofwork imagetitle titel werktitel
        bildtitel objekttitel titre titredeloeuvre titolo titulo painting artwork""",
    "year": """year displaydate datetext date dated dating created yearpainted datepainted jahr
        datierung entstehungsjahr entstehungszeit datum annee datation datedecreation jaar
        datering anno datazione ano fecha productiondatestart vervaardigingdatumbegin begindate
        beginyear""",
    "genre": "genre gattung genere genero",
    "credit": "credit creditline bildnachweis courtesy",
    "licence": """licence license rights rightsstatement rightsandreproduction copyright lizenz
        rechte droits licentie rechten licenza licencia""",
    "page": "page url link webpage permalink linkresource website pageurl recordurl weburl",
    "inventory_number": """inventorynumber accessionnumber objectnumber museumnumber inventory
        accession registrationnumber inv invnumber inventarnummer inventarnumber objektnummer
        inventarisnummer objectnummer numerodinventaire numberdinventaire inventaire
        numerodiinventario numerodeinventario inventario stocknumber identifier objectid""",
    "qualifier": """qualifier attributionqualifier artistqualifier creatorqualifier artistprefix
        attributionprefix attributionstatus vervaardigerkwalificatie kwalificatie""",
    "role": """artistrole creatorrole makerrole role artistsuffix prefix suffix rolle rol
        vervaardigerrol zuschreibung toeschrijving""",
    "sha256": "sha256",
}
_RANKED_TARGETS = {
    alias: (target, rank)
    for target, aliases in _ALIASES_BY_TARGET.items()
    for rank, alias in enumerate(aliases.split())
}
_FILLER_WORDS = frozenset(
    """s of the work artwork object painting name names display primary main principal preferred
    full created creation made production en des werks werkes""".split()  # noqa: SIM905
)
_ABBREVIATIONS = dict.fromkeys(("no", "nr", "num", "n"), "number")
_SAMPLE_ROW_COUNT = 1000


def score_header(cells: Sequence[str], overrides: ColumnMapping) -> int:
    """Return the number of targets that `cells` name. A row that names an image is no header."""
    if any(map(has_image_suffix, cells)):
        return 0
    targets = {(_find_override(cell, overrides) or _identify_header(cell)[0]) for cell in cells}
    return len(targets - {"keep"})


def map_columns(
    headers: Sequence[str],
    rows: Sequence[Sequence[str]] = (),
    overrides: ColumnMapping | None = None,
) -> dict[str, str]:
    """Return the target of each header. Those of one target are in order of precedence."""
    overrides = overrides or {}
    samples = {
        header: [row[index] for row in rows[:_SAMPLE_ROW_COUNT] if row[index]]
        for index, header in enumerate(headers)
    }
    mapping = {h: target for h in headers if (target := _find_override(h, overrides))}
    overridden_targets = set(mapping.values())
    # A column without values gives way to one that has some.
    for header in sorted(headers, key=lambda h: (not samples[h], _identify_header(h)[1])):
        target = _identify_header(header)[0]
        is_free = header not in mapping and target not in (*overridden_targets, "keep")
        if is_free and _can_take_target(header, target, mapping, samples[header]):
            mapping[header] = target
    for header in headers:
        if header not in mapping and tokenize_text(header) == ["attribution"]:
            cells = [row[headers.index(header)] for row in rows]
            mapping[header] = _identify_attribution(set(mapping.values()), cells)
    unmapped = [h for h in headers if not _find_override(h, overrides) and samples[h]]
    for header in unmapped:
        target, cells = mapping.get(header), samples[header]
        is_image_column = sum(map(has_image_suffix, cells)) > len(cells) / 2
        if is_image_column and "file" not in mapping.values() and target in (None, "page"):
            mapping[header] = "file"
    for header in unmapped:
        is_link = header.endswith(LINK_SUFFIX) and header not in mapping
        if is_link and "page" not in mapping.values() and is_url(samples[header][0]):
            mapping[header] = "page"
    return mapping | {header: "keep" for header in headers if header not in mapping}


def has_file_header(mapping: ColumnMapping, overrides: ColumnMapping) -> bool:
    """Return False if a `file` column was recognized only by its values."""
    return any((_find_override(h, overrides) or _identify_header(h)[0]) == "file" for h in mapping)


def validate_overrides(overrides: ColumnMapping, headers: Iterable[str]) -> None:
    known_headers = dict.fromkeys(headers)
    for header, target in overrides.items():
        if target not in COLUMN_TARGETS:
            raise ArtsimError(
                f"The column {header!r} must be read as one of {', '.join(COLUMN_TARGETS)}, "
                f"got {target!r}."
            )
        if not any(_find_override(known, {header: target}) for known in known_headers):
            raise ArtsimError(
                f"No catalogue has a column {header!r}. The columns are: "
                f"{', '.join(known_headers)[:500] or 'none'}."
            )


def _find_override(header: str, overrides: ColumnMapping) -> str | None:
    return next(
        (t for h, t in overrides.items() if h.strip().casefold() == header.casefold()), None
    )


def _can_take_target(header: str, target: str, mapping: ColumnMapping, cells: list[str]) -> bool:
    if target in ("qualifier", "role"):  # "Qualifier 2" belongs to a second artist
        return not re.search(r"[2-9]\)?$", header)
    taken_headers = [other for other in mapping if mapping[other] == target]
    if header.endswith(LINK_SUFFIX):
        return target in ("file", "page", "licence")
    if target == "file" and taken_headers:  # another view, or the same image at a URL
        is_sibling = _identify_header(header) == _identify_header(taken_headers[0])
        return is_sibling or any(map(is_url, cells)) or "reproduction" in header
    return not taken_headers


def _identify_attribution(targets: set[str], cells: list[str]) -> str:
    """Museums head the artist, the qualifier or the credit line with "attribution"."""
    if "artist" in targets and any(has_qualifier(" ".join(cell.split()[:2])) for cell in cells):
        return "role"
    if "credit" not in targets:
        return "credit"
    return "keep" if "artist" in targets else "artist"


@lru_cache(4096)
def _identify_header(header: str) -> tuple[str, int]:
    """Return the target that `header` names, and its rank: 0 takes precedence."""
    if len(header) > 100 or header.endswith(KEPT_SUFFIX):
        return "keep", 0
    text = re.sub(r"[(\[].*?[)\]]|\*in\b", " ", header).replace("#", " number ")
    text = re.sub(r"^(.*:(?=.*\w)|dc(terms)?[._])", "", text.strip(), flags=re.I)  # a namespace
    for candidate in (text, *re.split(r"/| or ", text)):
        words = tokenize_text(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", candidate))
        words = [_ABBREVIATIONS.get(word, word) for word in words]
        essential_words = [w for w in words if w not in _FILLER_WORDS and not w.isdecimal()]
        for penalty, key in enumerate(map("".join, (words, essential_words))):
            for alias in (key, key.rstrip("0123456789"), key.removesuffix("s")):
                if alias in _RANKED_TARGETS:
                    target, rank = _RANKED_TARGETS[alias]
                    return target, 2 * rank + (penalty and target != "file")
    return "keep", 0
