"""The buttons that make a seeds layer and say what the next stroke marks."""

from functools import partial

from seedcut.annotation.marks import Marks
from seedcut.widgets.controls import row
from seedcut.widgets.outputs import tint
from seedcut.widgets.seed_layers import PaintedSeeds, new_seeds_layer, reveal
from seedcut.widgets.workspace import Workspace


class Brushes:
    """An object's strokes carry the id that it will have once it is accepted."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._object_label: int | None = None
        button = workspace.panel.button
        self.new_button = button(
            "New", "Make an empty seeds layer on the image.", self._new_or_copy
        )
        self.background_button = button(
            "Background", "Mark what is not the object (Q).", self.paint_background
        )
        self.object_button = button("Object", "Mark the object (W).", self.paint_object)
        self.another_button = button(
            "+", "Mark one more object, to segment several at once.", self._paint_another
        )
        self.another_button.max_width = 48
        self.seeds_row = workspace.seeds_choice.beside(self.new_button)
        self.row = row(
            self.background_button, self.object_button, self.another_button, label="Paint"
        )
        self._label_events = workspace.panel.new_connections()
        workspace.sources_changed.connect(self._follow_layer)
        workspace.strokes_read.connect(self._show)
        workspace.objects_read.connect(lambda: self._show())
        workspace.background.changed.connect(lambda: self._show())
        self._follow_layer()

    def new_seeds(self, strokes: Marks | None = None) -> None:
        workspace = self._workspace
        layer = new_seeds_layer(workspace.images.layer, strokes)
        workspace.viewer.add_layer(layer)
        workspace.seeds_choice.layer = layer
        painted = set(strokes.ids if strokes else []) - {workspace.background.value}
        self._take_up(max(painted, default=self.free_label()))

    def paint_background(self) -> None:
        self._take_up(self._workspace.background.value or 1)

    def paint_object(self) -> None:
        self._take_up(self.object_label)

    @property
    def object_label(self) -> int:
        """The label of the object in hand: the last one used, painted, or else free."""
        workspace = self._workspace
        painted = [] if workspace.strokes is None else workspace.strokes.ids
        objects = [label for label in painted if label != workspace.background.value]
        return self._object_label or max(objects, default=0) or self.free_label()

    def free_label(self) -> int:
        workspace = self._workspace
        painted = [] if workspace.strokes is None else workspace.strokes.ids
        accepted = [one.id for one in workspace.objects]
        return workspace.book.next_id([1, workspace.background.value, *painted, *accepted])

    def switch_to(self, label: int) -> None:
        """Go on with another object, as part of the open step of the history."""
        if self._workspace.has_seeds:
            previous = self.object_label
            self._workspace.history.record(
                partial(self._take_up, previous), partial(self._take_up, label)
            )
            self._take_up(label)

    def _new_or_copy(self) -> None:
        workspace = self._workspace
        is_locked = getattr(workspace.seeds_choice.layer, "multiscale", False)
        self.new_seeds(workspace.strokes if is_locked else None)

    def _paint_another(self) -> None:
        self._take_up(self.free_label())

    def _take_up(self, label: int) -> None:
        workspace = self._workspace
        if not workspace.has_seeds:
            self.new_seeds()
        seeds = workspace.seeds
        workspace.viewer.layers.selection.active = seeds.layer
        reveal(seeds.layer)
        seeds.pick(label)
        seeds.take_up_brush()
        self._brush_changed()

    def _follow_layer(self) -> None:
        self._object_label = None
        self._label_events.drop()
        if self._workspace.has_seeds and isinstance(seeds := self._workspace.seeds, PaintedSeeds):
            events = seeds.layer.events
            self._label_events.add([events.selected_label], self._brush_changed)
        self._show()

    def _brush_changed(self) -> None:
        brush = self._workspace.seeds.brush
        if brush not in (0, self._workspace.background.value):
            self._object_label = brush
        self._show()

    def _show(self) -> None:
        """Underline each button in its label's colour, and frame the one in use."""
        workspace, label = self._workspace, self.object_label
        self.object_button.text = f"Object {label}"
        pairs = (self.background_button, workspace.background.value), (self.object_button, label)
        for button, own in pairs:
            style = ""
            if workspace.has_seeds and own:
                colour = tint(workspace.seeds.colormap.map(own)).name
                is_in_use = workspace.seeds.brush == own
                frame = colour if is_in_use else "transparent"
                style = (
                    f"QPushButton {{ border: 2px solid {frame}; border-bottom-color: {colour} }}"
                )
            if style != button.native.styleSheet():
                button.native.setStyleSheet(style)
