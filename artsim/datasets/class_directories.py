"""Read a data set laid out as `CLASS/image` or `SPLIT/CLASS/image`."""

import re
from pathlib import Path

from artsim.collection.artists import DEFAULT_ARTIST, tokenize_text
from artsim.datasets.records import Item
from artsim.images.directories import list_image_files
from artsim.runtime.errors import ArtsimError

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_IMITATION_KEYWORDS = {
    *("plagiarized", "plagiarised", "imitation", "imitations", "generated", "synthetic"),
    *("fake", "fakes", "ai"),
}
_GENUINE_KEYWORDS = {"authentic", "real", "human"}
_OTHER_KEYWORDS = {"other", "others", "unknown", "negative", "negatives"}
_NEGATIONS = {"not", "non", "no", "without", "except", "excluding"}
_OTHER_HAND_KEYWORDS = {"after", "attributed", "circle", "follower", "followers", "workshop"}
# These may be by a painter or by a generator.
_AMBIGUOUS_KEYWORDS = {
    *("style", "styled", "like", "inspired", "manner"),
    *("copy", "copies", "forgery", "forgeries"),
}
_ARTIST_KEYWORDS = {"gogh", "vangogh"}
_JOINED_NEGATION = re.compile(
    r"\b(not|non|no)(?=van ?gogh|gogh|fake|generated|authentic|real\b|ai\b)"
)


def read_class_directories(directory: Path) -> list[Item]:
    """A class name is an artist's name, "other", or an imitation keyword such as "plagiarized"."""
    items = []
    for path in list_image_files(directory):
        parts = path.relative_to(directory).parts[:-1]
        split = next((SPLIT_NAMES[p.lower()] for p in parts if p.lower() in SPLIT_NAMES), "")
        class_name = next((part for part in parts if part.lower() not in SPLIT_NAMES), "")
        items.append(
            Item(path=path, genre=class_name, split=split, **_parse_class_name(class_name))
        )
    return items


def _parse_class_name(class_name: str) -> dict[str, str]:
    words = " ".join(tokenize_text(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", class_name)))
    tokens = _JOINED_NEGATION.sub(r"\1 ", words).split()
    keywords, imitation = set(tokens), {"role": "generated", "source": class_name}
    names_artist = bool(keywords & _ARTIST_KEYWORDS)
    # Beside another word, "ai" may be a name, as in "Ai Weiwei".
    if len(keywords - _NEGATIONS - {"art", "images", "pictures"}) > 1 and not names_artist:
        keywords.discard("ai")
    negation_index = next((i for i, token in enumerate(tokens) if token in _NEGATIONS), len(tokens))
    negated = keywords & set(tokens[negation_index + 1 :])
    affirmed = keywords - negated
    if affirmed & _IMITATION_KEYWORDS:
        return imitation
    if negated & _GENUINE_KEYWORDS and not names_artist:
        return imitation
    if names_artist and (affirmed & _AMBIGUOUS_KEYWORDS or negated & _GENUINE_KEYWORDS):
        raise ArtsimError(
            f"The class directory {class_name!r} is ambiguous. Name it {DEFAULT_ARTIST!r} for his "
            "own works, 'other' for other painters' or 'generated' for generated pictures."
        )
    if affirmed & (_OTHER_KEYWORDS | _OTHER_HAND_KEYWORDS):
        return {}
    if affirmed & _ARTIST_KEYWORDS or keywords == {"authentic"}:
        return {} if tokens[-1] in _NEGATIONS else {"artist": DEFAULT_ARTIST}
    if negated or affirmed & {"real", "human"}:
        return {}
    return {"artist": class_name.replace("_", " ")}
