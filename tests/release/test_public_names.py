"""Every released name still exists. An addition passes; a removal or a rename fails."""

import json

import pytest

import artsim
from tests.release.public_names import COLLECTORS, SNAPSHOT_PATH, collect_required_parameters

SNAPSHOT = json.loads(SNAPSHOT_PATH.read_bytes())

STRATEGIES = {
    "moderate": "colour light technique elements style",
    "radical": "historical cultural organic surrealist emotional mythological technological "
    "scale material aftermath",
}


@pytest.mark.parametrize("section", sorted(SNAPSHOT.keys() - {"required_parameters"}))
def test_public_names_include_every_released_name(section, home):
    missing = sorted(set(SNAPSHOT[section]) - set(COLLECTORS[section]()))
    assert not missing, f"Released names are missing from {section!r}:\n" + "\n".join(missing)


def test_released_functions_have_no_new_required_parameter():
    added = set(collect_required_parameters()) - set(SNAPSHOT["required_parameters"])
    breaking = sorted(name for name in added if name.partition("(")[0] in SNAPSHOT["python"])
    assert not breaking, f"These parameters need a default: {', '.join(breaking)}"


@pytest.mark.parametrize("level", STRATEGIES)
def test_generation_settings_accept_every_released_strategy(level):
    for strategy in STRATEGIES[level].split():
        assert artsim.GenerationSettings(level=level, strategy=strategy).strategy == strategy
    with pytest.raises(artsim.ArtsimError, match="strategy"):
        artsim.GenerationSettings(level=level, strategy="unknown")
