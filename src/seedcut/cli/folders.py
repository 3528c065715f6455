"""Finding the files in a folder, and the seeds that go with each image."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from seedcut.errors import InputError
from seedcut.io.formats import bare_name, images_in, known_suffix

_SEPARATORS = "_-. "


def is_folder(path: Path) -> bool:
    """Whether `path` holds several files. A Zarr store is one image."""
    return path.is_dir() and known_suffix(path) is None


def files_in(path: Path) -> list[Path]:
    """Return a folder's images in name order, or else the path itself."""
    return images_in(path) if is_folder(path) else [path]


class Partners:
    """The files of one folder, such as the seeds, by the image that each belongs to.

    The partner of ``a.tif`` is named ``a`` or, failing that, ``a_seeds`` or the like.
    """

    def __init__(self, source: Path, images: Sequence[Path]) -> None:
        self.source = source
        self._found: dict[str, list[Path]] = {}
        if not source.exists():
            raise InputError(f"There is no file or folder {source}.")
        if not is_folder(source):
            return
        shares_folder = source.resolve() == images[0].parent.resolve()
        image_names = {bare_name(image) for image in images}
        for path in files_in(source):
            name = bare_name(path)
            stems = [name[:end] for end in range(len(name), 0, -1) if _is_cut(name, end)]
            # Beside the images, a file would be its own partner.
            owner = next((s for s in stems[int(shares_folder) :] if s in image_names), None)
            if owner is not None:
                self._found.setdefault(owner, []).append(path)

    @property
    def paths(self) -> set[Path]:
        return {path.resolve() for paths in self._found.values() for path in paths}

    def of(self, image: Path) -> Path:
        if not is_folder(self.source):
            return self.source
        name = bare_name(image)
        found = self._found.get(name, [])
        found = [path for path in found if bare_name(path) == name] or found
        if not found:
            raise InputError(f"{self.source} has no file named {name} or {name}_something.")
        if len(found) > 1:
            raise InputError(f"Both {found[0]} and {found[1].name} could belong to {image.name}.")
        return found[0]


def pair_up(image: Path, sources: Mapping[str, Path]) -> tuple[list[Path], dict[str, Partners]]:
    """List the images, less any that are another's partner, and the partners from each source."""
    images = files_in(image)
    partners = {name: Partners(source, images) for name, source in sources.items()}
    taken = {path for each in partners.values() for path in each.paths}
    return [path for path in images if path.resolve() not in taken], partners


def _is_cut(name: str, end: int) -> bool:
    return end == len(name) or name[end] in _SEPARATORS
