"""The widget tests need Qt, whose system libraries a bare machine may lack."""

import os

try:
    import qtpy.QtWidgets  # noqa: F401
except ImportError:
    if os.environ.get("CI"):
        raise
    collect_ignore = ["widgets"]

    def pytest_report_header():
        return "Qt cannot be loaded here, so tests/widgets is left out."
else:
    pytest_plugins = ["pytestqt.plugin"]
