import numpy as np

from seedcut.priors.shape.kernel_pca import ShapeSpace


def test_pre_image_matches_the_worked_example():
    # The poster's formula, read literally, gives (0.25, 0.75) here.
    space = ShapeSpace(np.eye(2), width=1.0)
    found = space.pre_image(space.project(np.array([0.75, 0.25])))
    np.testing.assert_allclose(found, [0.8602, 0.1398], atol=1e-4)


def test_training_shapes_come_back_exactly_even_with_duplicates():
    shapes = (np.random.default_rng(0).random((7, 60)) < 0.4).astype(float)
    space = ShapeSpace(np.concatenate([shapes, shapes[:3]]))
    for shape in shapes:
        np.testing.assert_allclose(space.pre_image(space.project(shape)), shape, atol=1e-8)


def test_width_is_the_root_mean_squared_distance_to_the_nearest_other_shape():
    shapes = np.array([[1.0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1]])
    np.testing.assert_allclose(ShapeSpace(shapes).width ** 2, (1 + 1 + 1 + 2) / 4)


def test_a_distant_shape_still_goes_to_the_nearer_family():
    rng = np.random.default_rng(1)
    families = (rng.random((2, 400)) < 0.5).repeat(4, axis=0)
    space = ShapeSpace((families ^ (rng.random(families.shape) < 0.01)).astype(float))
    spoiled = families[0] ^ (rng.random(400) < 0.25)
    found = space.pre_image(space.project(spoiled.astype(float)))
    assert np.abs(found - families[0]).mean() < 0.05


def test_one_shape_is_its_own_pre_image():
    space = ShapeSpace(np.array([[0.0, 1, 1]]))
    np.testing.assert_array_equal(space.pre_image(space.project(np.ones(3))), [0, 1, 1])
