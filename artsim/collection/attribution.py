"""Separate an artist's name from a biography, and recognize attribution qualifiers.

A qualifier stays in the artist's name, so that a work "after" an artist is not one of theirs.
"""

import re

# English, French, German, Dutch, Italian and Spanish. A following year makes it a date instead.
_QUALIFIER = re.compile(
    r"\b(?:after|attrib\w*|attr|ascribed|follower|circle|school|studio|workshop|pupil|manner|style"
    r"|imitat\w+|cop(?:y|ie|ia|yist)|pastiche|forge\w+|fake|pseudo|rejected|formerly|possibly"
    r"|probably|doubtful\w*|associated|assistants?|influenced"
    r"|d['’]apr[eè]s|entourage|suiveur|[eé]cole|atelier|mani[eè]re|genre de|[eé]l[eè]ve|faux"
    r"|nach|zugeschr\w*|zuschreibung|umkreis|nachfolge\w*|nachahm\w+|werkstatt|schule|sch[uü]ler"
    r"|art des|kopie|f[aä]lschung|ehemals"
    r"|naar|toegeschr\w*|navolg\w+|omgeving|kring|leerling|manier|stijl|mogelijk|voorheen"
    r"|vervalsing|verworpen|bottega|cerchia|scuola|seguace|maniera|ambito"
    r"|atribuid[oa]|taller|c[ií]rculo|escuela|seguidor)\b(?!\W{0,3}(?:ca?\W{0,3})?\d)|^\W*\?\W*$",
    re.I,
)
_TRAILING_PREPOSITION = re.compile(
    r"\b(?:of|to|by|with|after|de|d['’]apr[eè]s|[aà]|nach|von|des|naar|aan|van|di|da)$", re.I
)
_MAKER_ROLES = (
    r"artist|artiste|painter|maker|creator|author|designer|drau?[fg]h?tsman|engraver|etcher"
    r"|printmaker|lithographer|peintre|k[uü]nstler(?:in)?|maler(?:in)?|schilder|tekenaar"
    r"|vervaardiger|kunstenaar|pittore|pintor"
)
_NATIONALITIES = (
    r"american|australian|austrian|belgian|bohemian|british|canadian|chinese|czech|danish|dutch"
    r"|english|finnish|flemish|french|german|greek|hungarian|indian|irish|italian|japanese|korean"
    r"|mexican|netherlandish|norwegian|polish|portuguese|russian|scottish|spanish|swedish|swiss"
    r"|welsh|fran[cç]aise?|n[eé]erlandaise?|deutsch|niederl[aä]ndisch|nederlands"
)
_DESCRIPTION = re.compile(rf"(?:(?:{_MAKER_ROLES}|{_NATIONALITIES})[ /]?)+", re.I)
# The values of a qualifier column that assert the artist's own hand.
_UNQUALIFIED = re.compile(
    rf"[^\w?]*(?:(?:{_MAKER_ROLES}|by|painted|drawn|made|signed|autograph|original|certain|accepted"
    r"|primary|none|no|von|eigenh[aä]ndig|door|eigenhandig|gesigneerd|de|par)\b[^\w?]*)*",
    re.I,
)
_CIRCA = r"(?:(?:ca?|about|um)\.? ?)?"
_LIFE_DATES = re.compile(
    rf"\b{_CIRCA}\d{{4}}\?? ?[-–—] ?{_CIRCA}(?:\d{{2,4}}\b\??)?"
    rf"|\b(?:born|died|active|b\.|d\.|fl\.) ?{_CIRCA}\d{{4}}\b",
    re.I,
)
# In brackets, places and days may lie between the years: Zundert 1853-1890 Auvers-sur-Oise.
_BRACKETED_DATES = re.compile(
    r"\d{4}[^-–—]{0,40}[-–—]|\d{4}.{1,40}\d{4}|\b(?:born|died|active|century)\b|[*†] ?\d"
    r"|\b(?:b|d|fl)\. ?\d",
    re.I,
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]{1,200})[)\]]")


def strip_biography(name: str) -> str:
    """Remove life dates, nationality and profession from `name`, and keep any qualifier."""
    stripped = _BRACKETS.sub(_strip_bracketed_biography, name)
    if _LIFE_DATES.search(stripped):
        first, *others = (
            part.strip() for part in re.split(r"[,\n]", _LIFE_DATES.sub("", stripped))
        )
        stripped = ", ".join([first, *(p for p in others if p and not _DESCRIPTION.fullmatch(p))])
    if stripped == name:
        return name
    return " ".join(stripped.split()).replace(" ,", ",").replace(" ;", ";").strip(" ,;") or name


def has_qualifier(text: str) -> bool:
    return bool(_QUALIFIER.search(text))


def is_unqualified(text: str) -> bool:
    return bool(_UNQUALIFIED.fullmatch(text))


def qualify_artist(artist: str, qualifier: str) -> str:
    """Return, for example, "After Vincent van Gogh" or "Workshop: Rembrandt"."""
    if qualifier.strip("() ") == "?":
        return artist if "?" in artist or not artist else f"{artist} (?)"
    qualifier = qualifier.strip(" ,:")
    if not artist or not qualifier or _has_phrase(artist, qualifier):
        return artist
    if _has_phrase(qualifier, artist):  # the cell is a complete attribution
        return strip_biography(qualifier)
    separator = " " if _TRAILING_PREPOSITION.search(qualifier) else ": "
    return f"{qualifier[0].upper()}{qualifier[1:]}{separator}{artist}"


def _has_phrase(text: str, phrase: str) -> bool:
    """Match whole words, since "Cranach" contains the qualifier "nach"."""
    return bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.I))


def _strip_bracketed_biography(match: re.Match[str]) -> str:
    parts = [part.strip() for part in re.split(r"[,;]", match[1])]
    if not _BRACKETED_DATES.search(match[1]) and not all(map(_DESCRIPTION.fullmatch, parts)):
        return match[0]
    # "Dutch school" is a nationality.
    qualifiers = [part for part in parts if has_qualifier(part) and not _DESCRIPTION.match(part)]
    return (
        f"({', '.join(_LIFE_DATES.sub('', q).strip() for q in qualifiers)})" if qualifiers else ""
    )
