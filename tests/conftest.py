"""Some tests need Qt's system libraries or PyMaxflow, which a machine may lack."""

import os
import sys

import pytest

try:
    import qtpy.QtWidgets  # noqa: F401
except ImportError:
    if os.environ.get("CI"):
        raise
    pytest_plugins, collect_ignore = [], ["widgets"]

    def pytest_report_header():
        return "Qt cannot be loaded here, so the panels' tests are left out."
else:
    pytest_plugins = ["pytestqt.plugin"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """PyMaxflow is installed only where it has wheels. Elsewhere, skip what cuts a mesh."""
    try:
        return (yield)
    except ImportError as error:
        if "needs PyMaxflow" in str(error):
            pytest.skip("PyMaxflow is not installed.")
        raise


@pytest.fixture(scope="session")
def qt(request):
    """Qt's application. In CI a missing display is a failure."""
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if not (has_display and pytest_plugins):
        if os.environ.get("CI"):
            pytest.fail("There is no display: run the tests under xvfb-run.")
        pytest.skip("There is no display.")
    return request.getfixturevalue("qapp")
