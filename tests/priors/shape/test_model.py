import numpy as np
import pytest
from drawn_shapes import FAMILIES, draw, examples, overlap

from seedcut import Cancelled, InputError, ShapeModel
from seedcut.priors.shape.outline import Outline
from seedcut.storage import save_archive


@pytest.fixture(scope="module")
def mixed():
    return ShapeModel.fit([mask for family in FAMILIES for mask in examples(family, 4)])


@pytest.fixture(scope="module")
def ells():
    return ShapeModel.fit(examples("ell"))


def explained(model, mask, spacing=None, trust=None, **options):
    outline = Outline(mask.astype(np.float32), spacing or (1.0,) * mask.ndim, trust)
    placement = model.place(outline, model.place(outline, **options))
    return placement.draw(mask.shape, outline.spacing) > 0.5


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("angle", "radius"), [(0, 14), (50, 40), (170, 25)])
def test_one_model_finds_each_family_in_any_pose(mixed, family, angle, radius):
    mask = draw(family, 0.31, size=(130, 150), centre=(60, 85), radius=radius, angle=angle)
    assert overlap(explained(mixed, mask), mask) > 0.92


def test_masks_may_differ_in_size_place_scale_orientation_and_spacing():
    spacings = [(1, 1), (2, 1), (0.5, 1.5), (1, 1)]
    masks = [
        draw("ell", size=(60, 70), radius=20),
        draw("ell", size=(70, 140), radius=45, angle=100, spacing=spacings[1]),
        draw("ell", size=(200, 90), centre=(45, 80), angle=200, spacing=spacings[2]),
        draw("ell", size=(500, 500), radius=190, angle=-40),
    ]
    mean = ShapeModel.fit(masks, spacing=spacings).mean_shape()
    assert (mean > 0.85).sum() > 0.85 * (mean > 0.15).sum()


def test_spacing_of_the_image_is_respected(ells):
    mask = draw("ell", size=(32, 128), radius=40, angle=30, spacing=(4, 1))
    assert overlap(explained(ells, mask, (4.0, 1.0)), mask) > 0.92
    assert overlap(explained(ells, mask), mask) < 0.85


def test_a_mirror_image_fits_only_when_mirroring_is_allowed(ells):
    mask = draw("ell")[:, ::-1]
    assert overlap(explained(ells, mask, mirror=True), mask) > 0.95
    assert overlap(explained(ells, mask), mask) < 0.92


def test_a_hidden_part_is_completed(mixed):
    whole = draw("cross", angle=20)
    trust = np.ones(whole.shape, np.float32)
    trust[:, 58:] = 0
    assert overlap(explained(mixed, whole & (trust > 0), trust=trust), whole) > 0.92


def test_volumes_turn_about_any_axis():
    def tripod(thickness):
        mask = np.zeros((30, 30, 30), bool)
        corner = slice(4, 4 + thickness)
        mask[4:26, corner, corner] = mask[corner, 4:20, corner] = mask[corner, corner, 4:15] = True
        return mask

    model = ShapeModel.fit([tripod(5), tripod(7)])
    turned = np.rot90(np.rot90(tripod(6), axes=(0, 1)), axes=(1, 2))
    assert overlap(explained(model, turned), turned) > 0.88


def test_objects_of_a_label_image_are_examples():
    masks = examples("ell", 3)
    labels = np.hstack([mask * label for mask, label in zip(masks, (3, 7, 65535), strict=True)])
    np.testing.assert_array_equal(
        ShapeModel.from_labels(labels).mean_shape(), ShapeModel.fit(masks).mean_shape()
    )


def test_axes_of_length_one_are_ignored(ells):
    model = ShapeModel.fit([mask[np.newaxis] for mask in examples("ell")], spacing=(9, 1, 1))
    np.testing.assert_allclose(model.mean_shape(), ells.mean_shape())


def test_the_first_mode_is_what_varies(ells):
    modes = ells.modes(2, (-1, 0, 1))
    assert modes.shape == (2, 3, *ells.mean_shape().shape)
    areas = modes.sum(axis=(2, 3))
    assert np.ptp(areas[0]) > 0.1 * areas[0, 1]
    assert min(areas[0]) < areas[0, 1] < max(areas[0])


def test_one_mask_makes_a_model_without_modes():
    model = ShapeModel.fit([draw("cross")])
    assert len(model.modes()) == 0
    assert overlap(explained(model, draw("cross", angle=30)), draw("cross", angle=30)) > 0.95


def test_a_saved_model_gives_the_same_answers(ells, tmp_path):
    ells.save(tmp_path / "model")
    mask = draw("ell", angle=70)
    np.testing.assert_array_equal(
        explained(ShapeModel.load(tmp_path / "model"), mask), explained(ells, mask)
    )


def test_damaged_and_newer_files_are_refused(ells, tmp_path):
    path = tmp_path / "model"
    ells.save(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        ShapeModel.load(path)
    save_archive(path, "shape model", 1, {}, {"shapes": np.zeros((2, 5, 5), np.uint8)})
    with pytest.raises(InputError, match="damaged"):
        ShapeModel.load(path)
    save_archive(path, "shape model", 2, {}, {})
    with pytest.raises(InputError, match="newer"):
        ShapeModel.load(path)


@pytest.mark.parametrize(
    ("masks", "spacing", "message"),
    [
        ([], None, "no masks"),
        (None, None, "list of arrays"),
        (np.eye(4), None, "single 2-D array"),
        ([np.eye(4), np.zeros((4, 4))], None, "number 2 is empty"),
        ([np.full((4, 4), np.nan)], None, "NaN"),
        ([np.eye(4), np.ones((4, 4, 4))], None, "mix 2-D and 3-D"),
        ([np.eye(4)], (1, 1, 1), "2 positive numbers"),
        ([np.eye(4)], [(1, 1), (1, 1)], "1 masks but 2 spacings"),
        ([np.eye(2)] * 2001, None, "at most 2,000"),
    ],
)
def test_bad_masks_are_named(masks, spacing, message):
    with pytest.raises(InputError, match=message):
        ShapeModel.fit(masks, spacing=spacing)


def test_fitting_can_be_cancelled():
    def cancel(_):
        raise Cancelled

    with pytest.raises(Cancelled):
        ShapeModel.fit(examples("ell"), progress=cancel)
