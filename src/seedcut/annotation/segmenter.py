"""Segment one frame of a picture, reading and solving only the region that the objects need."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import seedcut
from seedcut import boxes
from seedcut.annotation import region
from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.annotation.walls import check_enclosures, check_off_objects, enclosures
from seedcut.boxes import Box
from seedcut.errors import InputError
from seedcut.methods.segmentation import Segmentation
from seedcut.progress import Progress, stage

_LOOSEST_REGION = 4  # times the voxels that the strokes and their object need


@dataclass(frozen=True, eq=False)
class Outcome:
    """The result for one frame.

    Attributes
    ----------
    labels : ndarray
        Covers `box`, with 0 for the background.
    segmentation : Segmentation
        Covers `box`, without the time axis.
    is_cut_off : bool
        Whether an object reaches the edge of a region that can grow no more.
    lost : list of int
        The objects of the frame before that were not found again in this one.
    """

    frame: int
    box: Box
    labels: np.ndarray
    strokes: Marks
    segmentation: Segmentation
    is_cut_off: bool = False
    lost: list[int] = field(default_factory=list)

    def without_maps(self) -> "Outcome":
        """Let go of the probabilities and the solver behind them, which dwarf the labels."""
        result = self.segmentation
        return replace(self, segmentation=Segmentation(result.labels, result.label_ids, {}))


@dataclass(eq=False)
class _Session:
    """A `LiveSegmenter`, what it was built for, and its last result."""

    job: Job
    box: Box
    mask: np.ndarray | None
    object_ids: list[int] | None
    segmenter: Any
    enclosures: np.ndarray | None
    outcome: Outcome | None = None


class RegionSegmenter:
    """Chooses the region, and keeps a `LiveSegmenter` for as long as that region serves."""

    def __init__(self) -> None:
        self._session: _Session | None = None

    def forget(self) -> None:
        self._session = None

    def segment(
        self,
        job: Job,
        strokes: Marks,
        frame: int = 0,
        progress: Progress | None = None,
        preview: Callable[[Box, np.ndarray], None] | None = None,
        view: Box | None = None,
    ) -> Outcome:
        """Segment `frame` from the `strokes` that lie in it.

        `preview` is called with a box and its provisional labels; `view` is what the user sees.
        """
        strokes = strokes.inside(job.picture.frame_box(frame))
        limits = job.limits(frame)
        if not boxes.size_of(limits):
            raise InputError("The region lies outside the image: draw it again.")
        usable = strokes.inside(limits)
        if job.priors is None and (advice := what_to_paint(usable, job.background)):
            where = (
                " Strokes outside the region do not count." if len(usable) < len(strokes) else ""
            )
            raise InputError(advice + where)
        check_off_objects(usable, job)
        box = self._first_box(job, usable, limits)
        while True:
            session = self._session_for(job, box, usable)
            outcome = session.outcome
            if outcome is None or outcome.strokes != strokes:
                outcome = _solve(session, strokes, frame, progress, preview, view)
            larger = region.grown(box, outcome.labels, limits, job.picture.spacing)
            if larger == box:
                check_enclosures(session.enclosures, outcome.labels, box, usable, job)
                return outcome
            if boxes.size_of(larger) > region.LARGEST_GROWN or not job.fits(
                larger, len(usable.ids)
            ):
                return replace(outcome, is_cut_off=True)
            if preview is not None:
                preview(box, outcome.labels)
            box = larger

    def _first_box(self, job: Job, strokes: Marks, limits: Box) -> Box:
        ids = strokes.ids
        looks_everywhere = job.parameters.get("find") == "similar" or job.priors is not None
        is_enclosed = job.background in ids and len(ids) > 1
        if looks_everywhere or not is_enclosed or boxes.size_of(limits) <= region.SMALL_IMAGE:
            return limits
        wanted = region.region_round(strokes, limits, job.picture.spacing, job.background)
        last = self._session
        if last is None or last.outcome is None or boxes.overlap(last.box, limits) != last.box:
            return wanted
        # The last region's solver is warm, so stay in it while it holds the strokes snugly.
        needed, enough = strokes.inside(wanted).box, boxes.size_of(last.box) / _LOOSEST_REGION
        if boxes.overlap(needed, last.box) != needed:
            return wanted
        if boxes.size_of(wanted) >= enough:
            return last.box
        found = _bounding_box(last.outcome)
        if found is None or not len(strokes.inside(found)):
            return wanted
        return last.box if boxes.size_of(boxes.union(wanted, found)) >= enough else wanted

    def _session_for(self, job: Job, box: Box, strokes: Marks) -> _Session:
        last = self._session
        if last is None or last.box != box:
            self._session = last = None  # frees its memory
            job.check_memory(box, len(strokes.ids))
        mask = _free_voxels(job, box)
        is_guided = job.priors is not None or job.shape_model is not None
        object_ids = [i for i in strokes.ids if i != job.background] if is_guided else None
        if (
            last is not None
            and last.job.is_like(job)
            and last.object_ids == object_ids
            and np.array_equal(last.mask, mask)  # type: ignore[arg-type]
        ):
            return last
        self._session = last = None
        picture = job.picture
        segmenter = seedcut.LiveSegmenter(
            picture.read(box),
            spacing=picture.spatial(picture.spacing),
            channel_axis=0,
            mask=mask,
            boundaries=None if job.boundaries is None else picture.crop(job.boundaries, box),
            method=job.method,
            **_guides(job, box, object_ids or []),
            **job.parameters,
        )
        self._session = _Session(job, box, mask, object_ids, segmenter, enclosures(job, box, mask))
        return self._session


def what_to_paint(strokes: Marks, background: int) -> str | None:
    """Say what is missing from the strokes, if anything is."""
    ids = strokes.ids
    if len(ids) > 1:
        return None
    if not ids:
        return "Paint a stroke inside an object, and one on the background round it."
    if ids == [background]:
        return "Now paint a stroke inside an object."
    return "Now paint a stroke on the background round the object."


def _solve(
    session: _Session,
    strokes: Marks,
    frame: int,
    progress: Progress | None,
    preview: Callable[[Box, np.ndarray], None] | None,
    view: Box | None,
) -> Outcome:
    job, box = session.job, session.box
    picture = job.picture
    everything = boxes.whole(boxes.shape_of(box))
    seeds = picture.crop(strokes.to_block(box), everything)

    def objects_in(labels: np.ndarray) -> np.ndarray:
        return picture.with_time(labels * (labels != job.background))

    stage(progress)(0)
    if preview is not None:
        seen = box if view is None else boxes.overlap(view, box)
        is_slice = 0 < boxes.size_of(seen) < boxes.size_of(box)
        shown = picture.spatial(boxes.within(seen, box)) if is_slice else None
        if (quick := session.segmenter.preview(seeds, shown)) is not None:
            part = list(quick[0])
            if picture.time_axis is not None:
                part.insert(picture.time_axis, slice(0, 1))
            preview(boxes.placed(tuple(part), box), objects_in(quick[1]))
    result = session.segmenter.update(seeds, progress)
    session.outcome = Outcome(frame, box, objects_in(result.labels), strokes, result)
    return session.outcome


def _bounding_box(outcome: Outcome) -> Box | None:
    from scipy import ndimage

    found = ndimage.find_objects((outcome.labels != 0).view(np.uint8))
    return boxes.placed(found[0], outcome.box) if found else None


def _free_voxels(job: Job, box: Box) -> np.ndarray | None:
    """Return the voxels in the mask that no accepted object holds, or None for all."""
    free = None if job.mask is None else job.picture.crop(job.mask, box) != 0
    if job.objects is not None and (taken := job.picture.crop(job.objects, box)).max():
        free = taken == 0 if free is None else free & (taken == 0)
    return free


def _guides(job: Job, box: Box, object_ids: list[int]) -> dict[str, Any]:
    """Tie the priors and the shape model to the labels that are painted now."""
    guides: dict[str, Any] = {}
    if job.shape_model is not None:
        guides["shape_model"] = dict.fromkeys(object_ids, job.shape_model)
    if isinstance(job.priors, seedcut.IntensityModel):
        guides["priors"] = model = job.priors
        # A model of "background or object" serves each next object, whatever its id.
        is_binary = len(model.label_ids) == 2 and model.label_ids[0] == job.background
        if is_binary and len(object_ids) == 1 and object_ids[0] > job.background:
            guides["priors"] = replace(model, label_ids=np.array([job.background, *object_ids]))
    elif job.priors is not None and job.priors.ndim > len(box):
        maps = np.asarray(job.priors[(slice(None), *box)])
        everything = boxes.whole(boxes.shape_of(box))
        guides["priors"] = np.stack([job.picture.crop(one, everything) for one in maps])
    elif job.priors is not None:
        guides["priors"] = _object_or_background(job, box, object_ids)
    return guides


def _object_or_background(job: Job, box: Box, object_ids: list[int]) -> dict[int, np.ndarray]:
    if not job.background:
        raise InputError("A single prior map needs a background label: set one under Advanced.")
    likely = job.picture.crop(job.priors, box).astype(np.float32)
    likely /= np.nanmax(likely, initial=1)  # a map may run to 255
    return {job.background: 1 - likely} | dict.fromkeys(object_ids or [job.background + 1], likely)
