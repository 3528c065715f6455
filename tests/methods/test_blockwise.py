"""Blockwise solves against whole ones."""

import os
import tracemalloc

import dask.array
import numpy as np
import psutil
import pytest
import zarr
from scipy import ndimage

from seedcut import Cancelled, InputError, IntensityModel, ShapeModel, graph_cut, random_walker
from seedcut.image.scene import check_scene
from seedcut.io import read_labels, write_labels
from seedcut.methods.blockwise.survey import Survey
from seedcut.methods.blockwise.tiling import Tiling
from seedcut.methods.blockwise.volume import Volume
from seedcut.methods.memory import check_budget
from seedcut.progress import stage

SMALL = "12MB"


def blobs(shape=(400, 480)):
    """Two noisy discs or balls, of ids 7 and 300, with strokes one voxel wide."""
    places = np.stack(np.indices(shape), axis=-1) / shape
    truth = np.full(shape, 3, np.uint16)
    seeds = np.zeros_like(truth)
    middle = tuple(size // 2 for size in shape[:-2])
    for label, centre in ((7, 0.3), (300, 0.7)):
        truth[np.linalg.norm(places - [*[0.5] * len(middle), centre, centre], axis=-1) < 0.2] = (
            label
        )
        row, column = (int(centre * size) for size in shape[-2:])
        seeds[*middle, row, column - shape[-1] // 10 : column + shape[-1] // 10] = label
    seeds[*middle, [1, -2], 2:-2] = seeds[*middle, 2:-2, [1, -2]] = 3
    tones = ndimage.gaussian_filter(1.0 * (truth == 7) + 2.0 * (truth == 300), 1)
    return np.random.default_rng(0).normal(tones, 0.15).astype(np.float32), seeds, truth


def assert_agree(found, wanted, least=0.99):
    for label in np.unique(wanted):
        ours, theirs = np.asarray(found) == label, wanted == label
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) >= least


@pytest.mark.parametrize(
    ("method", "keywords"),
    [
        (random_walker, {}),
        (random_walker, {"find": "similar"}),
        (random_walker, {"formulation": "paper"}),
        (random_walker, {"gamma": 0}),
        (graph_cut, {}),
        (graph_cut, {"neighbourhood": "full"}),
    ],
)
def test_blocks_give_the_whole_result(method, keywords):
    image, seeds, _ = blobs()
    whole = method(image, seeds, **keywords)
    found = method(image, seeds, max_memory=SMALL, **keywords)
    assert (whole.blockwise, found.blockwise) == (False, True)
    assert_agree(found.labels, whole.labels)
    assert found.labels.dtype == whole.labels.dtype
    np.testing.assert_array_equal(found.labels[seeds > 0], seeds[seeds > 0])
    np.testing.assert_allclose(found.probabilities.sum(axis=0), 1, atol=1e-5)
    assert np.abs(found.probabilities - whole.probabilities).mean() < 0.03
    assert np.abs(found.uncertainty - whole.uncertainty).mean() < 0.06


@pytest.mark.parametrize("method", [random_walker, graph_cut])
def test_lazy_anisotropic_channels_with_a_mask_and_nan(method):
    image, seeds, _ = blobs((16, 90, 100))
    image = np.stack([image, -image], axis=1)
    image[:3, :, 40:45] = np.nan
    mask = np.ones(seeds.shape, bool)
    mask[:, 50:, :40] = False
    keywords = {"channel_axis": 1, "spacing": (5, 1, 1)}
    whole = method(image, seeds, mask=mask, **keywords)
    stored = zarr.create_array({}, data=image, chunks=(8, 1, 32, 32))
    lazy_seeds, lazy_mask = (dask.array.from_array(each, 40) for each in (seeds, mask))
    found = method(stored, lazy_seeds, mask=lazy_mask, max_memory="20MB", **keywords)
    assert found.blockwise
    assert_agree(found.labels, whole.labels, 0.95)  # each is about as far from the truth
    np.testing.assert_array_equal(found.labels == 0, whole.labels == 0)


@pytest.mark.parametrize("kind", ["array", "dict", "model"])
def test_given_priors_need_no_seeds(kind):
    image, _, truth = blobs()
    maps = np.stack([200 * np.exp(-((image - tone) ** 2)) for tone in range(3)])
    maps[:, :, :200] *= 0.01  # a block must not scale its own maps up
    priors = {
        "array": maps,
        "dict": dict(zip([300, 3, 7], maps, strict=True)),
        "model": IntensityModel.fit(image, truth),
    }[kind]
    whole = random_walker(image, None, priors=priors)
    found = random_walker(image, None, priors=priors, max_memory=SMALL)
    assert_agree(found.labels, whole.labels)
    assert np.abs(found.probabilities - whole.probabilities).mean() < 0.01


def test_a_shape_model_guides_the_blocks():
    image, seeds, truth = blobs()
    model = ShapeModel.fit([truth == 300])
    whole = graph_cut(image, seeds, shape_model=model)
    found = graph_cut(image, seeds, shape_model=model, max_memory=SMALL)
    assert_agree(found.labels, whole.labels, 0.98)
    assert_agree(np.asarray(found.shape_prior) > 0.5, truth == 300, 0.95)


def thin_tube():
    """A tube two voxels wide, and strokes far from it."""
    columns = np.arange(20, 880)
    rows = np.full_like(columns, 151)
    is_tube = np.zeros((300, 900), bool)
    is_tube[rows, columns] = is_tube[rows + 1, columns] = True
    seeds = np.zeros(is_tube.shape, np.uint8)
    seeds[[5, -5]] = 1
    return is_tube, seeds, (rows, columns)


def test_a_thin_object_is_followed_through_many_blocks():
    is_tube, seeds, (rows, columns) = thin_tube()
    seeds[rows[5], columns[5]] = 2
    keywords = {"gamma": 0, "beta": 1e5}
    whole = random_walker(is_tube, seeds, **keywords).labels == 2
    found = random_walker(is_tube, seeds, max_memory="6MB", **keywords).labels == 2
    assert whole[:, 400:].any()
    assert_agree(found, whole, 0.9)


@pytest.mark.parametrize("method", [random_walker, graph_cut])
def test_a_thin_object_under_a_thin_stroke_survives(method):
    is_tube, seeds, middle = thin_tube()
    seeds[middle] = 2
    found = method(is_tube, seeds, max_memory="20MB")
    assert found.blockwise
    assert_agree(found.labels == 2, is_tube)


def test_a_thin_wall_holds_on_the_reduced_level():
    image = np.zeros((300, 900), np.uint8)
    mask = np.ones(image.shape, bool)
    mask[:, 700] = False
    seeds = np.zeros_like(image)
    seeds[150, 5], seeds[150, 895] = 1, 2
    labels = random_walker(image, seeds, mask=mask, gamma=0, max_memory="6MB").labels
    assert (labels[:, :700] == 1).all()
    assert (labels[:, 701:] == 2).all()


@pytest.mark.parametrize("method", [random_walker, graph_cut])
def test_labels_keep_to_the_parts_of_the_mask_that_they_are_painted_in(method):
    rng = np.random.default_rng(0)
    mask = np.abs(ndimage.gaussian_filter(rng.normal(size=(300, 400)), 20)) > 2e-3
    mask[:, 251] = mask[141] = False  # thinner than a cell
    parts, count = ndimage.label(mask)
    seeds, expected = np.zeros((2, *mask.shape), np.uint8)
    for part in range(1, count + 1):  # every third part has no stroke
        expected[parts == part] = seeds[*rng.choice(np.argwhere(parts == part))] = part % 3
    found = method(rng.random(mask.shape), seeds, mask=mask, max_memory="6MB")
    assert found.blockwise and count > 10
    np.testing.assert_array_equal(found.labels, expected)


@pytest.mark.parametrize("method", [random_walker, graph_cut])
def test_whole_blocks_that_no_stroke_reaches_stay_unlabelled(method):
    image, seeds, truth = blobs()
    image, seeds = np.vstack([image, image]), np.vstack([seeds, 0 * seeds])
    mask = np.indices(image.shape)[0] != len(truth)
    found = method(image, seeds, mask=mask, max_memory=SMALL)
    assert found.blockwise
    assert_agree(found.labels, np.vstack([truth, 0 * truth]), 0.98)


def test_many_labels():
    truth = np.kron(np.arange(1, 31).reshape(5, 6), np.ones((100, 100), int))
    image = np.random.default_rng(0).normal(truth * 7 % 11, 0.1)
    seeds = np.zeros_like(truth)
    seeds[50::100, 50::100] = truth[50::100, 50::100]
    found = random_walker(image, seeds, max_memory="45MB")
    assert found.blockwise
    assert_agree(found.labels, random_walker(image, seeds).labels, 0.98)


def test_a_result_too_large_to_hold_streams_to_disk(tmp_path):
    image, seeds, truth = blobs()
    result = random_walker(image, seeds.astype(np.int64), max_memory="6MB")
    assert isinstance(result.labels, dask.array.Array)
    write_labels(tmp_path / "a.ome.zarr", result.labels)
    assert_agree(read_labels(tmp_path / "a.ome.zarr").data, truth, 0.98)
    out = zarr.create_array(tmp_path / "b.zarr", shape=seeds.shape, dtype="u2", chunks=(64, 64))
    assert random_walker(image, seeds.astype(np.int64), max_memory="6MB", out=out).labels is out
    np.testing.assert_array_equal(out, result.labels)
    with pytest.raises(InputError, match="too narrow"):
        random_walker(image, seeds, out=np.zeros(seeds.shape, np.uint8))


@pytest.mark.parametrize("method", [random_walker, graph_cut])
def test_the_budget_is_kept(method):
    image, seeds, _ = blobs((40, 90, 100))
    seeds = np.minimum(seeds, 7)
    method(image[::2], seeds[::2], max_memory="20MB")  # imports and compiling are not counted
    tracemalloc.start()
    try:
        assert method(image, seeds, max_memory="30MB").blockwise
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_what_cannot_fit_is_refused_before_anything_is_read():
    class Unreadable:
        shape, dtype = (10**4,) * 3, np.dtype(np.uint8)

    with pytest.raises(InputError, match=r"GB in one piece and at least .* in blocks.* 1.0 GB"):
        random_walker(Unreadable(), Unreadable(), max_memory="1GB")


def test_the_usual_errors_and_cancelling():
    image, seeds, _ = blobs()
    with pytest.raises(InputError, match="Only label 1 is painted"):
        random_walker(image, seeds > 0, max_memory=SMALL)
    with pytest.raises(InputError, match="Nothing is left"):
        random_walker(image * np.nan, seeds, max_memory=SMALL)
    shares = []

    def cancel_late(share):
        shares.append(share)
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        random_walker(image, seeds, max_memory=SMALL, progress=cancel_late)
    assert shares == sorted(shares)


def test_sizes_in_words():
    assert [check_budget(size) for size in ("4GB", "1.5 g", "2MiB", "900", 1e6)] == [
        4e9,
        1.5e9,
        2**21,
        900,
        1e6,
    ]
    for wrong in ("four", "4,5GB", "-1GB", 0, np.nan, True):
        with pytest.raises(InputError, match="such as 4GB"):
            check_budget(wrong)


def test_a_cluster_that_loses_a_worker_gives_the_same_result():
    from distributed import Client, LocalCluster

    image, seeds, _ = blobs()
    wanted = random_walker(image, seeds, max_memory=SMALL)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())[:1]

        def kill_midway(share):
            if share > 0.4 and victims:
                psutil.Process(victims.pop()).kill()

        found = random_walker(image, seeds, max_memory=SMALL, progress=kill_midway)
        assert not victims
        assert cluster.scheduler.n_tasks > 20
    np.testing.assert_array_equal(found.labels, wanted.labels)
    np.testing.assert_array_equal(found.probabilities, wanted.probabilities)


@pytest.mark.parametrize("has_mask", [False, True])
def test_blocks_quieten_noisy_channels_as_the_whole_does(has_mask):
    image, seeds, _ = blobs()
    noise = np.random.default_rng(1).normal(size=(4, *image.shape)).astype(np.float32)
    mask = np.indices(image.shape).sum(axis=0) > 60 if has_mask else None
    image = np.stack([image, *noise])
    volume = Volume.of(image, seeds, None, 0, mask, None)
    tiling = Tiling.fitting(volume.shape, volume.steps, (2, 2), 20_000)
    ranges = Survey.of(volume, tiling, None, stage(None)).ranges
    whole = check_scene(image, channel_axis=0, mask=mask).channels
    spreads = whole.std(axis=(1, 2))
    assert spreads[1:].max() < 0.1 * spreads[0]
    np.testing.assert_allclose(ranges.scaled(image, mask).std(axis=(1, 2)), spreads, rtol=0.1)
