"""The main panel: paint, see the result, accept it, go on."""

from collections.abc import Callable
from typing import Any

from seedcut.annotation.intensities import examples_from, fit_intensities
from seedcut.widgets.brushes import Brushes
from seedcut.widgets.controls import folded, form, heading
from seedcut.widgets.navigation import Navigation
from seedcut.widgets.objects_section import ObjectsSection
from seedcut.widgets.panel import Panel
from seedcut.widgets.project_section import ProjectSection
from seedcut.widgets.runner import Task
from seedcut.widgets.running import Running
from seedcut.widgets.warm_up import warm_up_once
from seedcut.widgets.workspace import Workspace

_GUIDES = "Region, mask and priors"


class SegmentPanel(Panel):
    """Segment objects from strokes, with the random walker or the graph cut."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.workspace = workspace = Workspace(self, self._train_intensities)
        self.brushes = brushes = Brushes(workspace)
        self.running = running = Running(workspace)
        self.navigation = Navigation(workspace, running)
        self.objects = objects = ObjectsSection(workspace, running, brushes)
        self.project = ProjectSection(workspace, running, brushes)
        parameters = workspace.parameters
        self.guides_fold = folded(_GUIDES, *workspace.guides.parts)
        self.advanced_fold = folded(
            "Advanced",
            form(workspace.background, *parameters.advanced),
            *running.maps.values(),
            parameters.buttons,
        )
        self.lay_out(
            self.project.offer,
            heading("1. Paint the object and the background"),
            form(
                *workspace.images.rows,
                brushes.seeds_row,
                brushes.row,
                *parameters.basic,
                running.scope,
            ),
            heading("2. Check the result, and correct it"),
            running.row,
            self.navigation.row,
            heading("3. Keep it, and go on to the next"),
            objects.accept_row,
            objects.carry_button,
            objects.table,
            objects.buttons,
            self.project.buttons,
            self.guides_fold,
            self.advanced_fold,
        )
        objects.accepted.connect(self.navigation.turn_back)
        workspace.images.changed.connect(self._show_time_controls)
        workspace.guides.changed.connect(self._count_guides)
        self._count_guides()
        workspace.images.show_what_applies()
        parameters.show_what_applies()
        self._show_time_controls()
        self._bind("G", running.run)
        self._bind("N", objects.accept)
        self._bind("Q", brushes.paint_background)
        self._bind("W", brushes.paint_object)
        self._bind("U", self.navigation.where_next)
        running.advise()
        self.project.look_for_unsaved_work()
        warm_up_once(self)

    @property
    def is_busy(self) -> bool:
        return super().is_busy or self.project.is_saving

    def _bind(self, key: str, action: Callable[[], object]) -> None:
        guarded = self.guarded(action)

        def press(viewer: Any) -> None:
            guarded()

        def unbind() -> None:
            if press in self.viewer.keymap.values():
                self.viewer.bind_key(key, None, overwrite=True)

        self.viewer.bind_key(key, press, overwrite=True)
        self.on_close.append(unbind)

    def _count_guides(self) -> None:
        """Folded away, they would change results unseen."""
        count = self.workspace.guides.count
        self.guides_fold.retitle(f"{_GUIDES} ({count} in use)" if count else _GUIDES)

    def _show_time_controls(self) -> None:
        has_time = self.workspace.images.time_axis is not None
        self.running.scope.visible = self.objects.carry_button.visible = has_time

    def _train_intensities(self) -> None:
        workspace = self.workspace
        job, objects, book = workspace.job(), workspace.objects, workspace.book
        read = None if objects else workspace.seeds.reader()

        def fit(task: Task) -> Any:
            examples = read(task) if read else examples_from(objects, book, job)
            return fit_intensities(job.picture, examples)

        self.runner.start("Learning intensities", fit, workspace.guides.use_intensities)
