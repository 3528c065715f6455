from dataclasses import replace

import pytest
from hard_inputs.ways import WAYS


@pytest.fixture
def segment(request):
    way = WAYS[request.param]
    if isinstance(way.call, str):
        return replace(way, call=request.getfixturevalue(way.call))
    return way


def driven(kind, tmp_path_factory):
    """One viewer and panel serve every row, as they serve a user's one image after another."""
    from hard_inputs import panels

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEEDCUT_AUTOSAVE", str(tmp_path_factory.mktemp("autosave")))
        driver = getattr(panels, kind)()
        yield driver
        driver.close()


@pytest.fixture(scope="module")
def segment_panel(qt, tmp_path_factory):
    yield from driven("SegmentDriver", tmp_path_factory)


@pytest.fixture(scope="module")
def fill_panel(qt, tmp_path_factory):
    yield from driven("FillDriver", tmp_path_factory)
