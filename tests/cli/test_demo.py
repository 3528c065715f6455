from pathlib import Path

import numpy as np
from PIL import Image


def test_without_a_display_the_demo_draws_a_new_picture(run, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert run("demo")[0] == 0
    picture = np.asarray(Image.open("seedcut-demo.png"))
    is_tinted = np.ptp(picture, axis=-1) > 0
    assert 0.03 < is_tinted.mean() < 0.15  # three of 24 coins, and the strokes
    Path("seedcut-demo.png").write_text("mine")
    assert run("demo")[0] == 0
    assert Path("seedcut-demo.png").read_text() == "mine"
    assert Path("seedcut-demo-2.png").exists()
