"""Run the segmentation, on request or after every edit, and show what it finds."""

import time
from collections.abc import Callable
from typing import Any

from magicgui import widgets

from seedcut import boxes
from seedcut.annotation.draft import PROBABILITY, RESULT, SHAPE_PRIOR, UNCERTAINTY, Draft
from seedcut.annotation.frames import losses_in_words, segment_every_frame
from seedcut.annotation.marks import Marks
from seedcut.annotation.objects import CUT_OFF
from seedcut.annotation.picture import Picture
from seedcut.annotation.segmenter import Outcome, RegionSegmenter, what_to_paint
from seedcut.boxes import Box
from seedcut.widgets.controls import choice, row
from seedcut.widgets.geometry import box_in_view, check_paintable
from seedcut.widgets.outputs import copy_of, outputs_of, show_array, tint
from seedcut.widgets.runner import Task
from seedcut.widgets.workspace import Workspace

_MAPS = {
    PROBABILITY: "Show each object's probability as a layer.",
    UNCERTAINTY: "Show where the result is in doubt as a layer.",
    SHAPE_PRIOR: "Show where the shape model expects the object as a layer.",
}
_LOOKS: dict[str, dict[str, Any]] = {RESULT: {"opacity": 0.4}, UNCERTAINTY: {"colormap": "inferno"}}

# The window gets this long to draw a preview before the solver takes every core.
_SECONDS_TO_DRAW = 0.04

Solver = Callable[[Task], list[Outcome]]


class Running:
    """The draft is written on the runner's thread; the GUI thread only redraws it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._panel = workspace, workspace.panel
        self._segmenter = RegionSegmenter()
        self._draft: Draft | None = None
        self._frame = 0
        self._news = self._coming_news = ""
        self.live = widgets.CheckBox(value=True, text="Live", tooltip="Run after every change.")
        self.run_button = self._panel.button("Run", "Segment from the strokes (G).", self.run)
        self.scope = choice(
            "Frames",
            "Frames without strokes take their seeds from the result of the frame before.",
            [("this frame", False), ("every frame", True)],
        )
        self.maps = {
            name: widgets.CheckBox(text=f"Show the {name}", tooltip=tip)
            for name, tip in _MAPS.items()
        }
        self.row = row(self.live, self.run_button)
        self.live.max_width = 70

        self._follow = self._panel.guarded(self._follow_edit)
        for control in (self.live, *self.maps.values()):
            control.changed.connect(self._follow)
        workspace.edited.connect(self._follow)
        workspace.sources_changed.connect(self._start_over)
        workspace.strokes_read.connect(self._strokes_changed)
        dims = workspace.viewer.dims
        self._panel.connections.add([dims.events.point], self._panel.deferred(self._follow_frame))
        self._panel.on_close.append(self._segmenter.forget)

    @property
    def is_every_frame(self) -> bool:
        return self.scope.value and self._workspace.images.time_axis is not None

    def run(self) -> None:
        """Segment afresh, which also catches an image that was changed in place."""
        self._start(self.solver(every_frame=self.is_every_frame, afresh=True))

    def solver(
        self, *, every_frame: bool = False, afresh: bool = False, known: Marks | None = None
    ) -> Solver:
        """Return work that segments, shows the result, and gives the list of outcomes.

        It reads the strokes as they then stand, unless they are `known`.
        """
        workspace = self._workspace
        job, frame = workspace.job(), workspace.images.frame
        check_paintable(workspace.images.layer)
        read, view = workspace.reader(job), box_in_view(workspace.viewer, workspace.images.layer)
        draft = self._draft_for(job.picture)
        maps = {name for name, box in self.maps.items() if box.value}

        def solve(task: Task) -> list[Outcome]:
            def sketch(box: Box, labels: Any) -> None:
                task(task.fraction)
                draft.sketch(frame, box, labels)
                task.post(self._show, draft, [RESULT])
                time.sleep(_SECONDS_TO_DRAW)

            strokes = read(lambda fraction: task(0)) if known is None else known
            if afresh:
                self._segmenter.forget()
            outcomes = []
            for outcome in (
                segment_every_frame(job, strokes, task)
                if every_frame
                else [self._segmenter.segment(job, strokes, frame, task, sketch, view)]
            ):
                task(task.fraction)
                draft.write(outcome, job.background, maps)
                task.post(self._show, draft)
                outcomes.append(outcome.without_maps() if every_frame else outcome)
            return outcomes

        return solve

    def clear(self, frames: list[int]) -> None:
        """Take the result of these frames off the screen."""
        if (draft := self._draft) is not None:

            def clear(task: Task) -> None:
                for frame in frames:
                    draft.clear(frame)

            self._panel.runner.start("Clearing", clear, lambda _: self._show(draft))

    def announce(self, news: str) -> None:
        """Put `news` before the advice that follows, until the next stroke."""
        self._coming_news = news

    def _strokes_changed(self) -> None:
        self._news, self._coming_news = self._coming_news, ""
        if self._news:
            self._panel.say(self._news)
        self.advise()

    def advise(self) -> None:
        """Say what the user can do next."""
        workspace = self._workspace
        if workspace.images.image.layer is None:
            self._panel.say("Open an image, or one from File > Open Sample > SeedCut.")
        elif not workspace.has_seeds:
            self._panel.say("Press New to paint strokes, or choose yours under Seeds.")
        elif (strokes := self._strokes_in_view()) is not None:
            if advice := what_to_paint(strokes, workspace.background.value):
                self._panel.say(self._news + advice)
            elif not self.live.value or self._draft is None:
                self._panel.say(self._news + "Press Run.")

    def _strokes_in_view(self) -> Marks | None:
        images, strokes = self._workspace.images, self._workspace.strokes
        if strokes is None or images.time_axis is None:
            return strokes
        return strokes.where(strokes.voxels[images.time_axis] == images.frame)

    def _follow_edit(self) -> None:
        workspace = self._workspace
        strokes = self._strokes_in_view()
        if not self.live.value or strokes is None:
            return
        is_guided = workspace.guides.has_priors and len(strokes)
        if is_guided or not what_to_paint(strokes, workspace.background.value):
            self._start(self.solver(known=strokes))
        else:
            self.clear([workspace.images.frame])

    def _follow_frame(self) -> None:
        images = self._workspace.images
        if images.image.layer is not None and images.frame != self._frame:
            self._frame = images.frame
            strokes = self._strokes_in_view()
            # Browsing must not replace a run over every frame, nor wipe what it found.
            if strokes is not None and len(strokes.ids) > 1 and not self.is_every_frame:
                self._follow_edit()

    def _start(self, solve: Solver) -> None:
        self._panel.runner.start("Segmenting", solve, self._report, is_replaceable=True)

    def _start_over(self) -> None:
        self._panel.runner.cancel()
        self._panel.runner.start("", lambda task: self._segmenter.forget())
        self._draft, self._news = None, ""
        self.advise()

    def _draft_for(self, picture: Picture) -> Draft:
        old = self._draft
        if old is None or (old.picture.shape, old.picture.time_axis) != (
            picture.shape,
            picture.time_axis,
        ):
            old = self._draft = Draft(picture)
        return old

    def _show(self, draft: Draft, names: list[str] | None = None) -> None:
        workspace = self._workspace
        image, below = workspace.images.layer, workspace.seeds_choice.layer
        colours = workspace.seeds.colormap if workspace.has_seeds else None
        shown = outputs_of(workspace.viewer, image)
        for name in names or list(draft.arrays):
            if name not in shown and not draft.holds(name):
                continue
            look: dict[str, Any] = dict(_LOOKS.get(name, {"colormap": "cyan"}))
            if name == RESULT and colours is not None and name not in shown:
                look["colormap"] = copy_of(colours)
            layer = show_array(workspace.viewer, image, name, draft.arrays[name], below, **look)
            if name == RESULT and layer.editable:
                layer.editable = False  # the next run would wipe what was painted on it
            if name in draft.label_of and colours is not None:
                layer.colormap = tint(colours.map(draft.label_of[name]))

    def _report(self, outcomes: list[Outcome]) -> None:
        if any(outcome.is_cut_off for outcome in outcomes):
            self._panel.say(CUT_OFF, is_error=True)
        else:
            losses = [(label, outcome.frame) for outcome in outcomes for label in outcome.lost]
            news = losses_in_words(losses) or self._news
            self._panel.say(news + _summary(outcomes, self._workspace.images.picture()))


def _summary(outcomes: list[Outcome], picture: Picture) -> str:
    advice = "Paint where the result is wrong, or press Accept."
    if len(outcomes) > 1:
        return f"Segmented {len(outcomes)} frames. {advice}"
    outcome = outcomes[0]
    result = outcome.segmentation
    notes = [advice]
    if outcome.box != picture.frame_box(outcome.frame):
        notes.append(
            f"Region: {' × '.join(map(str, picture.spatial(boxes.shape_of(outcome.box))))}."
        )
    if result.shape_fit:
        notes.append(f"Fit to the shape model: {min(result.shape_fit.values()):.0%}.")
    if result.stop_reason not in (None, "converged"):
        notes.append(f"Stopped by: {result.stop_reason}.")
    return " ".join(notes)
