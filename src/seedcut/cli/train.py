"""`seedcut train-shape` and `seedcut train-intensity`."""

from argparse import Namespace

import numpy as np

import seedcut
from seedcut.cli.console import progress_bar, say
from seedcut.cli.folders import files_in, pair_up
from seedcut.cli.inputs import open_image, open_labels, spacing_of
from seedcut.cli.jobs import check_apart, check_free
from seedcut.errors import InputError
from seedcut.image.scene import channels_first
from seedcut.label_ids import number_labels


def shape(options: Namespace) -> None:
    from scipy.ndimage import find_objects

    paths = [path for source in options.masks for path in files_in(source)]
    check_apart([options.output], paths)
    check_free(options.output, options.overwrite)
    is_each = options.each_label or (len(paths) == 1 and options.label is None)
    masks, spacings = [], []
    for path in paths:
        labels = open_labels(path, options)
        values = np.asarray(labels.data)
        if not is_each:
            values = values != 0 if options.label is None else values == options.label
        numbers = number_labels(values)[0]
        if not numbers.any():
            wanted = "any label" if options.label is None else f"label {options.label}"
            raise InputError(f"{path} has no voxel of {wanted}.")
        if numbers.all():
            raise InputError(f"{path} has no 0 for background: name the object with --label.")
        margin = [(int(size > 1),) * 2 for size in numbers.shape]
        for number, box in enumerate(find_objects(numbers), start=1):
            masks.append(np.pad(numbers[box] == number, margin))
            spacings.append(spacing_of(labels, options))
    with progress_bar("Aligning shapes") as progress:
        model = seedcut.ShapeModel.fit(masks, spacing=spacings, progress=progress)
    model.save(options.output)
    say(f"Learned {len(masks)} shapes from {len(paths)} files.")


def intensity(options: Namespace) -> None:
    paths, partners = pair_up(options.image, {"labels": options.labels})
    pairs = [(path, partners["labels"].of(path)) for path in paths]
    check_apart([options.output], [path for pair in pairs for path in pair])
    check_free(options.output, options.overwrite)
    if options.background is not None and options.background < 1:
        raise InputError(f"--background must be a label id from 1 up, not {options.background}.")
    images, label_images = [], []
    with progress_bar("Reading") as progress:
        for image_path, labels_path in pairs:
            image = open_image(image_path, options)
            labels = np.asarray(open_labels(labels_path, options, image).data)
            if options.background:
                if (labels == options.background).any():
                    raise InputError(
                        f"{labels_path} already uses {options.background}: give --background "
                        "an id of its own."
                    )
                background = np.array(options.background, np.min_scalar_type(options.background))
                labels = np.where(labels == 0, background, labels)
            images.append(channels_first(image.data, image.channel_axis))
            label_images.append(labels)
            progress(len(images) / len(pairs))
    model = seedcut.IntensityModel.fit(images, label_images, channel_axis=0)
    model.save(options.output)
    say(f"Learned the labels {model.label_ids.tolist()} from {len(pairs)} images.")
