import pytest


@pytest.fixture
def display(qt, qtbot, monkeypatch, tmp_path):
    """Qt, with autosaves kept out of the user's folder."""
    monkeypatch.setenv("SEEDCUT_AUTOSAVE", str(tmp_path / "autosave"))


@pytest.fixture
def viewer(display):
    """A viewer without a window, which is much quicker to make."""
    from napari.components import ViewerModel
    from npe2 import PluginManager

    PluginManager.instance().discover()
    return ViewerModel()


@pytest.fixture
def window(display, caplog):
    """A real napari window."""
    import napari
    from real_window import spin

    viewer = napari.Viewer()
    viewer.window.resize(1300, 850)
    spin(50)
    yield viewer
    if viewer in napari.Viewer._instances:
        viewer.close()
    spin(20)
    assert not [record for record in caplog.get_records("call") if record.name == "seedcut"]


@pytest.fixture
def open_panel(viewer, caplog):
    """Make panels on `viewer`. An unexpected error in one fails the test."""
    from real_window import settle

    panels = []

    def open_panel(kind=None, on=viewer):
        from seedcut.widgets.segment_panel import SegmentPanel

        panels.append((kind or SegmentPanel)(on))
        settle(panels[-1])
        return panels[-1]

    yield open_panel
    for panel in panels:
        panel.shut_down()
        settle(panel)
    assert not [record for record in caplog.get_records("call") if record.name == "seedcut"]


@pytest.fixture
def answer_dialogs(monkeypatch):
    """Have the file dialogs answer with a path."""
    from qtpy.QtWidgets import QFileDialog

    def answer(path):
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        return path

    return answer
