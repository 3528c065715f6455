"""A volume that the memory cannot hold, even in blocks, is refused with the estimate."""

import pytest
from hard_inputs.ways import WAYS

from seedcut import InputError

CHECKED = [name for name in WAYS if not name.endswith(("blocks", "mesh"))]


@pytest.mark.parametrize("segment", CHECKED, indirect=True)
def test_the_estimate_is_given(segment, monkeypatch):
    monkeypatch.setattr("seedcut.methods.memory._free_memory", lambda: 500_000)
    with pytest.raises(InputError, match=r"about [\d.]+ MB"):
        segment(*segment.ball((30, 40, 40))[:2])
