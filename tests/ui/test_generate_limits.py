import pytest
import torch

from artsim.ui.context import TabContext
from artsim.ui.generate.limits import limit_resources


@pytest.mark.parametrize("is_owner", [False, True])
def test_limit_resources_halves_threads_only_during_visitor_generation(is_owner, monkeypatch):
    monkeypatch.setattr("artsim.ui.generate.limits.get_core_count", lambda: 2)
    thread_count = torch.get_num_threads()
    with limit_resources(TabContext(is_owner, page=None, tabs=None, tab=None, inboxes={})):
        assert torch.get_num_threads() == (thread_count if is_owner else 1)
    assert torch.get_num_threads() == thread_count
