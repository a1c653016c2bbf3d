import pytest

from artsim.datasets.class_directories import read_class_directories
from artsim.runtime.errors import ArtsimError

CLASS_NAMES = {
    ("painting", "Vincent van Gogh"): ["VanGogh", "van_gogh_arles", "real_vangogh", "authentic"],
    ("painting", ""): [
        *("not_vangogh", "Non-Van Gogh", "notVanGogh", "nonvangogh", "no_gogh", "not_monet"),
        *("other_than_van_gogh", "after_van_gogh", "not_fake", "non_ai", "not generated", "real"),
    ],
    ("generated", ""): ["fake_vangogh", "ai_vangogh", "AI art", "not_real", "ai"],
    ("painting", "Ai Weiwei"): ["Ai Weiwei"],
}


def read_class(directory, class_name):
    (directory / class_name).mkdir()
    (directory / class_name / "1.jpg").touch()
    (item,) = read_class_directories(directory)
    return item.role, item.artist


@pytest.mark.parametrize(
    ("class_name", "expected"),
    [(name, expected) for expected, names in CLASS_NAMES.items() for name in names],
)
def test_read_class_directories_respects_negation_and_qualifiers(tmp_path, class_name, expected):
    assert read_class(tmp_path, class_name) == expected


@pytest.mark.parametrize("class_name", ["vangogh_style", "Van Gogh copies", "not_real_vangogh"])
def test_read_class_directories_rejects_ambiguous_class(tmp_path, class_name):
    with pytest.raises(ArtsimError, match=f"'{class_name}' is ambiguous"):
        read_class(tmp_path, class_name)
