from collections import Counter
from types import SimpleNamespace

import pytest

from artsim.generation.dataset.manifest import Manifest
from artsim.generation.dataset.sharding import Shard, has_active_shards, lock_shard
from artsim.runtime.errors import ArtsimError


@pytest.mark.parametrize("world_size", [1, 2, 3, 8])
def test_select_works_partitions_works_and_balances_levels(world_size):
    works = [SimpleNamespace(id=id) for id in range(1, 49)]
    shards = [Shard(rank, world_size).select_works(works) for rank in range(world_size)]
    assert sorted(work.id for shard in shards for work in shard) == list(range(1, 49))
    for shard in shards:
        assert Counter(work.id % 2 for work in shard) == {0: 24 / world_size, 1: 24 / world_size}


def test_lock_shard_rejects_only_overlapping_shards(tmp_path):
    manifest = Manifest(tmp_path)
    with lock_shard(manifest, Shard(0, 2)), lock_shard(manifest, Shard(1, 2)):
        assert has_active_shards(manifest)
        for shard in (Shard(0, 2), Shard(0, 1), Shard(2, 3)):
            with pytest.raises(ArtsimError, match="Another run"), lock_shard(manifest, shard):
                pass
    assert not has_active_shards(manifest)
    with lock_shard(manifest, Shard(0, 1)):
        assert has_active_shards(manifest)
