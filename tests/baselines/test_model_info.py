import numpy as np
import pytest
from pydantic import ValidationError

from artsim.baselines.dinov2.model import Dinov2EmbeddingHead, encode_backbone_config
from artsim.baselines.protocol.model import ProtocolHead
from artsim.baselines.siamese.model import SiameseHead
from artsim.datasets.protocol import ProtocolConfig
from artsim.encoders.checkpoint import Checkpoint, load_checkpoint
from artsim.metrics.results import Estimate
from artsim.runtime.home import get_bundled_directory

WEIGHTS = encode_backbone_config("facebook/dinov2-small", 2) | {"mean": np.zeros(1)}


def test_siamese_info_parses_split_rows_and_round_trips():
    head = SiameseHead(load_checkpoint(get_bundled_directory("checkpoints") / "siamese"))
    row = head.info.split_rows[0]
    assert isinstance(row["Gap"], Estimate)
    assert isinstance(row["Pairs"], int)
    assert head.info.to_json()["splits"] == head.checkpoint.info["splits"]


@pytest.mark.parametrize("head_type", [Dinov2EmbeddingHead, ProtocolHead])
def test_protocol_info_round_trips_and_rejects_invalid_values(head_type):
    stored = {
        "protocol": {"artist": "Monet", "train": 4, "held_out": 2, "seed": 1},
        "iterations": 5,
    }
    info = head_type(Checkpoint("artist", "", WEIGHTS, stored)).info
    assert info.protocol == ProtocolConfig("Monet", 4, 2, 1)
    assert info.to_json() == stored
    invalid = head_type(Checkpoint("artist", "", WEIGHTS, {"protocol": {"train": "many"}}))
    with pytest.raises(ValidationError, match=r"protocol\.train"):
        _ = invalid.info
