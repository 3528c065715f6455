import errno
import runpy

import pytest
from numba.core import caching

from seedcut.kernels import map_threads, split_range

MODULE = "from seedcut.kernels import kernel\n\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def make_kernel(tmp_path):
    (tmp_path / "module.py").write_text(MODULE)
    return lambda: runpy.run_path(str(tmp_path / "module.py"))["double"]


@pytest.mark.parametrize(
    ("owner", "step", "code"),
    [
        (caching.IndexDataCacheFile, "save", errno.ENOSPC),
        (caching._CacheLocator, "ensure_cache_path", errno.EROFS),
    ],
)
def test_a_cache_that_cannot_be_written_only_slows(make_kernel, monkeypatch, owner, step, code):
    failures = []

    def fail(*_):
        failures.append(code)
        raise OSError(code, "cannot write")

    monkeypatch.setattr(owner, step, fail)
    assert make_kernel()(21) == 42
    assert failures


def test_calls_from_the_pool_do_not_deadlock():
    def covered(_):
        return sum(split_range(lambda start, stop: stop - start, 10**6))

    assert map_threads(covered, range(8)) == [10**6] * 8
