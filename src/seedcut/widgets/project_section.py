"""Save and open projects, autosave them, and offer unsaved work back."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from seedcut.annotation.autosave import autosave, new_autosave_path, unsaved_work
from seedcut.annotation.marks import Marks
from seedcut.annotation.objects import StrokeBook
from seedcut.annotation.project import SUFFIX, ImageReference, Project, Settings
from seedcut.errors import InputError
from seedcut.widgets.brushes import Brushes
from seedcut.widgets.controls import ask_to_confirm, ask_to_open, ask_to_save, column, row, sentence
from seedcut.widgets.geometry import data_on_grid, geometry_of, grid_shape, place
from seedcut.widgets.image_form import is_users_image
from seedcut.widgets.outputs import hand_over
from seedcut.widgets.project_layers import (
    find_or_open,
    guides_referrer,
    mask_reader,
    referrer,
    restore_guides,
)
from seedcut.widgets.runner import Runner, Task
from seedcut.widgets.running import Running
from seedcut.widgets.workspace import Workspace

_FILES = f"SeedCut projects (*{SUFFIX})"


class ProjectSection:
    """Each objects layer is autosaved to a file of its own, which saving the project removes."""

    def __init__(self, workspace: Workspace, running: Running, brushes: Brushes) -> None:
        self._workspace, self._running, self._brushes = workspace, running, brushes
        self._panel = panel = workspace.panel
        self._offered: Path | None = None
        self._saver = Runner(panel.complain)
        panel.on_close.append(lambda: self._saver.close(finish=True))
        self.buttons = row(
            panel.button(
                "Save project…", "Save strokes, objects, guides and settings.", self._ask_save
            ),
            panel.button("Open project…", "Go on with a saved project.", self._ask_open),
        )
        self._offer_text = sentence()
        self.restore_button = panel.button("Restore", "Go on with that work.", self._restore)
        self.discard_button = panel.button("Discard", "Delete that work for good.", self._discard)
        self.offer = column(self._offer_text, row(self.restore_button, self.discard_button))
        workspace.objects_read.connect(self._objects_read)
        workspace.images.image.changed.connect(self.look_for_unsaved_work)

    @property
    def is_saving(self) -> bool:
        return bool(self._saver.tasks)

    def save(self, path: Path) -> None:
        gather, book = self._gatherer(), self._workspace.book

        def write(task: Task) -> None:
            gather(task).save(path)
            if book.autosave_path is not None and book.autosave_path != path:
                book.autosave_path.unlink(missing_ok=True)

        self._saver.start("", write, lambda _: self._panel.say(f"Saved {path.name}."))

    def open(self, path: Path, *, is_autosave: bool = False) -> None:
        def show(project: Project) -> None:
            project.book.autosave_path = path if is_autosave else None
            self._show(project, path.parent)

        self._panel.runner.start("Opening", lambda task: Project.load(path), show)

    def look_for_unsaved_work(self) -> None:
        workspace = self._workspace
        image = workspace.images.image.layer
        refer = None if image is None else referrer(image)
        own = workspace.book.autosave_path

        def look(task: Task) -> Path | None:
            paths = unsaved_work(None if refer is None else refer().fingerprint)
            return next((path for path in paths if path != own), None)

        self._offer(None)
        self._saver.start("", look, self._offer, is_replaceable=True)

    def _offer(self, path: Path | None) -> None:
        if not self._panel.is_closed:
            self._offered = path
            self.offer.visible = path is not None
            if path is not None:
                when = datetime.fromtimestamp(path.stat().st_mtime)
                self._offer_text.value = f"There is unsaved work from {when:%d %B, %H:%M}."

    def _restore(self) -> None:
        if self._offered is not None:
            self.open(self._offered, is_autosave=True)

    def _discard(self) -> None:
        path = self._offered
        if path is not None and ask_to_confirm("Discard", "Delete that unsaved work for good?"):
            path.unlink(missing_ok=True)
            self.look_for_unsaved_work()

    def _objects_read(self, is_edit: bool) -> None:
        if is_edit:
            self._panel.guarded(self._autosave)()
        elif self._workspace.objects_layer is None:  # it may have been deleted by mistake
            self.look_for_unsaved_work()

    def _autosave(self) -> None:
        gather, book = self._gatherer(), self._workspace.book

        def write(task: Task) -> None:
            project = gather(task)
            if book.autosave_path is None:
                book.autosave_path = new_autosave_path(project.settings.images[0].fingerprint)
            autosave(project, book.autosave_path)

        self._saver.start("", write)

    def _gatherer(self) -> Callable[[Task], Project]:
        """Note the settings now. The returned function reads the voxels, off the GUI thread."""
        workspace = self._workspace
        images = workspace.images
        referrers = [referrer(layer) for layer in images.layers]
        refer_to_guides = guides_referrer(workspace.guides, images.layer)
        read_mask, models = mask_reader(workspace.guides, images.layer), workspace.guides.models
        fields = {
            "shape": grid_shape(images.layer),
            "geometry": geometry_of(images.layer),
            "time_axis": images.time_axis,
            "background": workspace.background.value,
            "method": workspace.parameters.method.value,
            "parameters": workspace.parameters.values(),
        }
        nothing = Marks.none(images.layer.ndim)
        read = workspace.seeds.reader() if workspace.has_seeds else lambda progress: nothing
        objects = data_on_grid(workspace.objects_layer, images.layer)
        book = StrokeBook(dict(workspace.book.strokes), dict(workspace.book.outlines))

        def gather(task: Task) -> Project:
            references = [refer() for refer in referrers]
            settings = Settings(images=references, guides=refer_to_guides(), **fields)
            return Project(settings, read(task), objects, book, read_mask(), models)

        return gather

    def _show(self, project: Project, folder: Path) -> None:
        """Add the project's layers. Those that are open stay as they are."""
        workspace, settings = self._workspace, project.settings
        layers: list[Any] = []
        for reference in settings.images:
            layers.append(self._image(reference, folder, layers))
        if grid_shape(layers[0]) != settings.shape:
            raise InputError(f"The project has shape {settings.shape}, unlike '{layers[0].name}'.")
        workspace.parameters.set(settings.method, settings.parameters)
        for layer in layers:
            place(layer, settings.geometry.model_dump())
        workspace.images.image.layer = layers[0]
        workspace.images.time_axis = settings.time_axis
        workspace.background.value = settings.background
        self._running.announce(restore_guides(project, workspace.guides, workspace.viewer, folder))
        workspace.images.channels.layers = layers[1:]  # opening a guide's file may have added some
        if workspace.objects_layer is not None:
            hand_over(workspace.objects_layer)
        workspace.add_objects_layer(project.objects, project.book)
        self._brushes.new_seeds(project.strokes)
        self._saver.start("", lambda task: None, lambda _: self._offer(None))

    def _image(self, reference: ImageReference, folder: Path, taken: list[Any]) -> Any:
        def suits(layer: Any) -> bool:
            return is_users_image(layer) and layer not in taken

        layer = find_or_open(self._workspace.viewer, reference, folder, suits)
        if layer is None:
            where = "" if reference.path is None else f" (it was {reference.path})"
            raise InputError(f"Open the image '{reference.name}' first{where}, then try again.")
        return layer

    def _ask_save(self) -> None:
        name = f"{self._workspace.images.layer.name}{SUFFIX}"
        if path := ask_to_save("Save the project", _FILES, name):
            self.save(path)

    def _ask_open(self) -> None:
        if path := ask_to_open("Open a project", _FILES):
            self.open(path)
