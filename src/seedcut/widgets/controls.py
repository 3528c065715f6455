"""The small controls that every panel is built from."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from magicgui import widgets
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QComboBox, QFileDialog, QLabel, QMessageBox, QSizePolicy
from superqt import QCollapsible


def row(*parts: Any, label: str = "") -> Any:
    return _tight(widgets.Container(widgets=parts, layout="horizontal", labels=False, label=label))


def column(*parts: Any) -> Any:
    return _tight(widgets.Container(widgets=parts, labels=False))


def form(*parts: Any) -> Any:
    """Stack controls, each beside its label."""
    container = _tight(widgets.Container(widgets=parts))
    # magicgui lines up only the labels that are showing.
    texts = {part.label for part in parts if not isinstance(part, widgets.CheckBox)}
    labels = [one for one in container.native.findChildren(QLabel) if one.text() in texts]
    width = round(1.25 * max(one.sizeHint().width() for one in labels))  # napari's font is larger
    for label in labels:
        label.setFixedWidth(width)
    return container


def heading(text: str) -> Any:
    label = sentence(text)
    label.native.setStyleSheet("font-weight: bold; padding-top: 6px;")
    return label


def folded(title: str, *parts: Any) -> Any:
    """Put controls behind a heading that opens on a click, and that `retitle` changes."""
    holder, fold = column(), QCollapsible(f"▶ {title}")
    fold.toggleButton().setIconSize(QSize(0, 0))  # its icons are black on napari's dark theme
    fold.toggled.connect(lambda is_open: fold.setText(("▼" if is_open else "▶") + fold.text()[1:]))
    holder.retitle = lambda text: fold.setText(fold.text()[:2] + text)
    holder.content, holder.fold = column(*parts), fold
    fold.layout().setContentsMargins(0, 0, 0, 0)
    fold.content().layout().setContentsMargins(0, 4, 0, 4)
    fold.addWidget(holder.content.native)
    holder.native.layout().addWidget(fold)
    return holder


def sentence(text: str = "") -> Any:
    """Make a label that wraps, and that shows a layer's or a file's name as plain text."""
    label = widgets.Label(value=text)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setWordWrap(True)
    label.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def listing(kind: Any, label: str, tooltip: str, choices: Iterable[Any] = ()) -> Any:
    """Make a control for `offer`. magicgui puts fixed choices back whenever it is moved."""
    entries = list(choices)
    box = kind(choices=lambda box: entries, label=label, tooltip=tooltip)
    box.entries = entries
    return box


def choice(label: str, tooltip: str, choices: Iterable[Any] = ()) -> Any:
    """Make a drop-down that a long entry does not widen."""
    box = listing(widgets.ComboBox, label, tooltip, choices)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return box


def offer(box: Any, entries: Sequence[tuple[str, Any]], chosen: Any) -> None:
    """Replace a control's entries and its value, without a signal."""
    with box.changed.blocked():
        if entries != box.entries:
            box.entries[:] = entries
            box.native.clear()
            box.reset_choices()
        if entries:
            box.value = chosen


def ask_to_open(title: str, kind: str) -> Path | None:
    path, _ = QFileDialog.getOpenFileName(None, title, "", f"{kind};;All files (*)")
    return Path(path) if path else None


def ask_to_save(title: str, kind: str, name: str) -> Path | None:
    path, _ = QFileDialog.getSaveFileName(None, title, name, kind)
    return Path(path) if path else None


def ask_for_folder(title: str) -> Path | None:
    path = QFileDialog.getExistingDirectory(None, title)
    return Path(path) if path else None


def ask_to_confirm(title: str, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    answer = QMessageBox.question(None, title, question, buttons.Yes | buttons.No, buttons.No)
    return bool(answer == buttons.Yes)


class Connections:
    """Callbacks on napari's events, to be dropped together."""

    def __init__(self, guard: Callable[[Callable[[], object]], Callable[[], None]]) -> None:
        self._guard = guard  # an error in a callback would abort what napari is doing
        self._pairs: list[tuple[Any, Callable[..., object]]] = []

    def add(self, emitters: Iterable[Any], action: Callable[[], object]) -> None:
        def callback(event: Any) -> None:
            self._guard(action)()

        for emitter in emitters:
            emitter.connect(callback, position="last")
            self._pairs.append((emitter, callback))

    def drop(self) -> None:
        for emitter, callback in self._pairs:
            emitter.disconnect(callback)
        self._pairs.clear()


def _tight(container: Any) -> Any:
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(4)
    return container
