import numpy as np
import pytest

from seedcut.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder; return its status and its standard error."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, capsys.readouterr().err

    return run


@pytest.fixture
def ball():
    """A noisy ball, its seeds and its truth."""
    z, y, x = np.indices((10, 28, 32))
    truth = np.where(np.hypot(np.hypot(2 * (z - 5), y - 14), x - 16) < 8, 7, 3).astype(np.uint8)
    image = np.random.default_rng(0).normal(100 + 15.0 * truth, 9).astype(np.uint16)
    seeds = np.zeros_like(truth)
    seeds[5, 14, 12:20], seeds[5, [2, 25], 2:30] = 7, 3
    return image, seeds, truth
