import pickle

import numpy as np
import pytest
from skimage.measure import marching_cubes

from seedcut import InputError, segment_surface


@pytest.fixture(params=["walk", "cut"])
def method(request):
    return request.param


def clicks(vertices, places):
    seeds = np.zeros(len(vertices), np.uint16)
    for label, place in places.items():
        seeds[np.linalg.norm(vertices - place, axis=1).argmin()] = label
    return seeds


def two_balls():
    """A large ball and a small one, as the voxel steps of marching cubes."""
    grid = np.moveaxis(np.indices((32, 32, 48)), 0, -1)
    balls = [((16, 16, 16), 13), ((16, 16, 33), 8)]

    def heights(points):
        return np.stack([np.linalg.norm(points - at, axis=-1) - size for at, size in balls])

    vertices, faces, *_ = marching_cubes(heights(grid).min(axis=0) < 0, 0.5)
    truth = np.array([3, 700])[heights(vertices).argmin(axis=0)]
    return vertices, faces, clicks(vertices, {3: (16, 16, 0), 700: (16, 16, 48)}), truth


def sheet(n=40):
    x, y = np.indices((n, n)).reshape(2, -1)
    index = np.arange(n * n).reshape(n, n)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return np.column_stack([x, y, 0.0 * x]), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def test_two_balls_split_at_their_neck(method):
    vertices, faces, seeds, truth = two_balls()
    blind = segment_surface(vertices, faces, seeds, creases=0)
    assert (blind.labels == truth).mean() < 0.95
    result = segment_surface(vertices, faces, seeds, method=method)
    assert (result.labels == truth).mean() > 0.98
    assert result.labels.dtype == np.uint16
    np.testing.assert_allclose(result.probabilities.sum(axis=0), 1, atol=1e-3)


@pytest.mark.parametrize("slope", [-1, 1])
def test_a_fold_attracts_the_boundary_however_faces_are_wound(slope, method):
    vertices, faces = sheet()
    x = vertices[:, 0]
    vertices[:, 2] = slope * abs(x - 13)
    faces[::3] = faces[::3, ::-1]
    seeds = clicks(vertices[:, :2], {1: (2, 20), 2: (37, 20)})
    labels = segment_surface(vertices, faces, seeds, method=method).labels
    assert (labels[x < 12] == 1).all()
    assert (labels[x > 14] == 2).all()


def test_a_featureless_sheet_is_shared_by_distance(method):
    vertices, faces = sheet()
    seeds = clicks(vertices, {1: (3, 20, 0), 2: (36, 19, 0)})
    labels = segment_surface(vertices[:, :2], faces, seeds, method=method).labels
    assert (labels == 1).mean() == pytest.approx(0.5, abs=0.05)


def test_values_bound_three_labels_and_nan_is_left_out(method):
    vertices, faces = sheet()
    truth = np.digitize(vertices[:, 0], [0, 7, 30])
    noise = np.random.default_rng(0).normal(0, 0.03, (len(truth), 2))
    values = np.array([[0, 0], [0, 0], [1, 0], [1, 1]])[truth] + noise
    values[5], truth[5] = np.nan, 0
    seeds = clicks(vertices, {1: (1, 30, 0), 2: (25, 8, 0), 3: (38, 30, 0)})
    result = segment_surface(vertices, faces, seeds, values=values, method=method)
    np.testing.assert_array_equal(result.labels, truth)


def test_similar_finds_the_spot_that_was_not_marked(method):
    vertices, faces = sheet()
    first, second = (np.linalg.norm(vertices - (x, 20, 0), axis=1) < 6 for x in (8, 31))
    values = (first | second) + np.random.default_rng(0).normal(0, 0.03, len(first))
    seeds = clicks(vertices, {1: (20, 5, 0), 2: (8, 20, 0)})
    for find, expected in ("marked", first), ("similar", first | second):
        result = segment_surface(vertices, faces, seeds, values=values, find=find, method=method)
        np.testing.assert_array_equal(result.labels == 2, expected)


def test_given_priors_need_no_seeds():
    vertices, faces = sheet()
    left = vertices[:, 0] < 20
    result = segment_surface(vertices, faces, None, priors={4: left, 9: ~left})
    assert (result.labels == np.where(left, 4, 9)).mean() > 0.99


def test_loose_triangles_and_units_change_nothing(method):
    vertices, faces, seeds, _ = two_balls()
    expected = segment_surface(vertices, faces, seeds, method=method).labels
    corners = faces.ravel()
    loose = np.arange(len(corners)).reshape(-1, 3)
    found = segment_surface(2.0**-30 * vertices[corners], loose, seeds[corners], method=method)
    np.testing.assert_array_equal(found.labels, expected[corners])


def test_degenerate_faces_work_and_unseeded_parts_get_0(method):
    vertices, faces, seeds, truth = two_balls()
    n, (a, b, _) = len(vertices), faces[0]
    extra = [(90, 0, 0), (91, 0, 0), (90, 1, 0), (99, 9, 9), (vertices[a] + vertices[b]) / 2]
    faces = np.vstack([faces, [(n, n + 1, n + 2), (a, a, a), (a, a, b), (a, b, n + 4)]])
    result = segment_surface(
        np.vstack([vertices, extra]), faces, np.pad(seeds, (0, 5)), method=method
    )
    assert (result.labels[:n] == truth).mean() > 0.98
    assert result.labels[n:].tolist() == [0, 0, 0, 0, truth[a]]
    assert not result.probabilities[:, n : n + 4].any()


def test_the_result_survives_pickling_and_its_parameters_repeat_it(method):
    vertices, faces, seeds, _ = two_balls()
    result = pickle.loads(pickle.dumps(segment_surface(vertices, faces, seeds, method=method)))
    again = segment_surface(vertices, faces, seeds, **result.parameters)
    np.testing.assert_array_equal(again.probabilities, result.probabilities)


def test_one_triangle_with_rival_seeds_on_a_duplicate(method):
    vertices = [(0, 0), (1, 0), (0, 1), (0, 0)]
    labels = segment_surface(vertices, [(0, 1, 2)], [1, 0, 0, 2], method=method).labels
    assert labels[[0, 3]].tolist() == [1, 2]
    assert labels.all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vertices": np.full((3, 3), np.nan)}, "NaN"),
        ({"vertices": np.eye(3, 4)}, r"shape \(n, 3\)"),
        ({"vertices": np.zeros((3, 3))}, "no edges"),
        ({"faces": [[0, 1, 3]]}, "from 0 to 2; found 3"),
        ({"faces": [[0, 1, 2, 0]]}, "triangles"),
        ({"seeds": [1, 2]}, "one label per vertex"),
        ({"seeds": [1, 0, 0]}, "Only label 1"),
        ({"values": np.ones(4)}, "values must have shape"),
        ({"method": "guess"}, "'walk' or 'cut'"),
    ],
)
def test_bad_input_is_refused(change, message):
    arguments = {"vertices": np.eye(3), "faces": [[0, 1, 2]], "seeds": [1, 2, 0]} | change
    with pytest.raises(InputError, match=message):
        segment_surface(**arguments)
