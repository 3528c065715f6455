"""Accept, reopen and delete objects, and list them in a table."""

from typing import Any

import numpy as np
from magicgui import widgets
from psygnal import Signal
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QStyledItemDelegate

import seedcut
from seedcut.annotation.frames import carried, losses_in_words, lost_ids
from seedcut.annotation.marks import Marks
from seedcut.annotation.measures import Measured, tabulate, write_csv
from seedcut.annotation.objects import Acceptance
from seedcut.errors import InputError
from seedcut.widgets.brushes import Brushes
from seedcut.widgets.controls import ask_to_save, row
from seedcut.widgets.geometry import spacing_of, voxel_in_view
from seedcut.widgets.navigation import go_to
from seedcut.widgets.runner import Task
from seedcut.widgets.running import Running
from seedcut.widgets.seed_layers import write_undoably
from seedcut.widgets.workspace import Workspace

_ACCEPTING = "Accepting"


class ObjectsSection:
    accepted = Signal()

    def __init__(self, workspace: Workspace, running: Running, brushes: Brushes) -> None:
        self._workspace, self._running, self._brushes = workspace, running, brushes
        self._panel = panel = workspace.panel
        button = panel.button
        self.accept_button = button(
            "Accept",
            "Keep the result, clear the strokes and start the next object (N).",
            self.accept,
        )
        self.clear_button = button("Clear strokes", "Erase this frame's strokes.", self._clear)
        self.carry_button = button(
            "Accept and carry to the next frame",
            "Keep this frame's result, and seed the next frame from it.",
            lambda: self.accept(carry=True),
        )
        self.reopen_button = button("Reopen", "Turn the object back into its strokes.", self.reopen)
        self.delete_button = button("Delete", "Delete the object. Ctrl+Z undoes it.", self.delete)
        self.learn_button = button(
            "Learn shape", "Guide the next objects by the shapes of these.", self.learn_shape
        )
        self.export_button = button("CSV…", "Export the table.", self._export)
        self.accept_row = row(self.accept_button, self.clear_button)
        self.buttons = row(
            self.reopen_button, self.delete_button, self.learn_button, self.export_button
        )

        self.table = widgets.Table(tooltip="The accepted objects. Click one to go to it.")
        self.table.read_only = True
        self.table.min_height = self.table.max_height = 140
        view = self.table.native
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        view.setItemDelegate(QStyledItemDelegate(view))  # magicgui's would pad the decimals
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(22)
        view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        view.clicked.connect(panel.guarded(self._visit))
        workspace.objects_read.connect(panel.guarded(self._fill_table))
        workspace.images.changed.connect(panel.guarded(self._fill_table))
        workspace.moved.connect(panel.guarded(self._fill_table))
        self._fill_table()

    def accept(self, *, carry: bool = False) -> None:
        """Segment the strokes as they stand, so that no stale result is ever kept."""
        if any(t.title == _ACCEPTING and not t.is_cancelled for t in self._panel.runner.tasks):
            return
        workspace = self._workspace
        if workspace.has_seeds:
            workspace.seeds.check_editable()
        job, book, frame = workspace.job(), workspace.book, workspace.images.frame
        if carry and frame + 1 == job.picture.n_frames:
            raise InputError("This is the last frame: press Accept.")
        solve = self._running.solver(every_frame=self._running.is_every_frame and not carry)

        def plan(task: Task) -> tuple[Acceptance, Marks, Marks | None, str]:
            outcomes = solve(task)
            acceptance = book.plan(outcomes, job)
            used = Marks.joined(outcome.strokes for outcome in outcomes)
            losses = [(label, outcome.frame) for outcome in outcomes for label in outcome.lost]
            onward = carried(outcomes[0], job, frame + 1) if carry else None
            if onward is not None:
                losses = [(label, frame + 1) for label in lost_ids(outcomes[0], onward)]
            news = losses_in_words([(acceptance.new_ids.get(i, i), at) for i, at in losses])
            return acceptance, used, onward.relabelled(acceptance.new_ids) if onward else None, news

        self._panel.runner.start(_ACCEPTING, plan, lambda planned: self._write(*planned))

    def reopen(self) -> None:
        workspace, one = self._workspace, self._selected()
        job = workspace.job()
        if not workspace.has_seeds:
            self._brushes.new_seeds()
        if workspace.strokes and len(workspace.strokes.inside(job.picture.frame_box(one.frame))):
            raise InputError("Accept or clear the strokes that you have now, then reopen.")
        workspace.seeds.check_editable()
        strokes = workspace.book.strokes_of(one, job)
        with workspace.history.one_step():
            write_undoably(workspace.objects_layer, one.marks(job.objects).voxels, 0)
            workspace.seeds.add(strokes)
            self._brushes.switch_to(one.id)
        self._visit()

    def delete(self) -> None:
        layer = self._workspace.objects_layer
        write_undoably(layer, self._selected().marks(layer.data).voxels, 0)

    def learn_shape(self) -> None:
        workspace = self._workspace
        objects, picture = self._all(), workspace.images.picture()
        data, spacing = workspace.objects_layer.data, picture.spatial(picture.spacing)

        def fit(task: Task) -> Any:
            masks = (one.mask(data, picture) for one in objects)
            return seedcut.ShapeModel.fit(masks, spacing=spacing, progress=task)

        def use(model: Any) -> None:
            shelf = workspace.guides.shelf
            shelf.put(model)
            self._panel.say(f"Learned {shelf.describe()}. They guide the next objects.")

        self._panel.runner.start("Learning shapes", fit, use)

    def _write(self, acceptance: Acceptance, used: Marks, onward: Marks | None, news: str) -> None:
        workspace = self._workspace
        self._running.announce(news)
        if workspace.objects_layer is None:
            workspace.add_objects_layer()
        voxels = acceptance.voxels
        workspace.book.strokes |= acceptance.strokes
        workspace.book.outlines |= acceptance.outlines
        ids = sorted({object_id for _, object_id in acceptance.strokes})
        with workspace.history.one_step():
            write_undoably(workspace.objects_layer, voxels.voxels, voxels.labels)
            if len(used):
                workspace.seeds.erase(used)
            if onward is None:
                self._brushes.switch_to(self._brushes.free_label())
            else:
                workspace.seeds.add(onward)
                self._brushes.switch_to(ids[-1])
        self._running.clear(sorted({frame for frame, _ in acceptance.strokes}))
        self.accepted.emit()
        if onward is not None:
            image, time_axis = workspace.images.layer, workspace.images.time_axis
            voxel = voxel_in_view(workspace.viewer, image)
            voxel[time_axis] = onward.voxels[time_axis, 0]
            go_to(workspace.viewer, image, voxel.tolist(), centre=False)

    def _clear(self) -> None:
        workspace = self._workspace
        seeds, frame = workspace.seeds, workspace.images.picture().frame_box(workspace.images.frame)
        if workspace.strokes is not None:
            seeds.erase(workspace.strokes.inside(frame))

    def _all(self) -> list[Measured]:
        if not self._workspace.objects:
            raise InputError("There are no objects yet: segment one and press Accept.")
        return self._workspace.objects

    def _selected(self) -> Measured:
        objects, rows = self._all(), self.table.native.selectionModel().selectedRows()
        if not rows:
            raise InputError("Click an object in the table first.")
        return objects[rows[0].row()]

    def _visit(self) -> None:
        go_to(self._workspace.viewer, self._workspace.images.layer, self._selected().centre)

    def _unit(self) -> str:
        return spacing_of(self._workspace.images.layer, self._workspace.images.time_axis)[1]

    def _fill_table(self) -> None:
        images = self._workspace.images
        columns: dict[str, list[float]] = {"id": []}
        if images.image.layer is not None:
            columns = tabulate(self._workspace.objects, images.picture(), self._unit())
        self.table.native.clearSelection()
        self.table.value = {name: list(map(_short, values)) for name, values in columns.items()}
        self.table.native.scrollToBottom()

    def _export(self) -> None:
        objects = self._all()
        if path := ask_to_save("Export the table", "Tables (*.csv)", "objects.csv"):
            write_csv(path, objects, self._workspace.images.picture(), self._unit())
            self._panel.say(f"Wrote {len(objects)} rows to {path.name}.")


def _short(value: float) -> str:
    if isinstance(value, int) or value >= 1000:
        return f"{value:.0f}"
    return np.format_float_positional(value, 4, fractional=False, trim="-")
