import errno
import io
import json
import zipfile

import numpy as np
import pytest

from seedcut import InputError
from seedcut.storage import open_archive, replacing, save_archive


def read(path, kind="thing", version=1):
    with open_archive(path, kind, version) as content:
        return content


def test_a_full_disk_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(InputError, match="No space"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_every_truncation_is_reported(tmp_path):
    save_archive(path := tmp_path / "a", "thing", 1, {"name": "é"}, {"x": np.arange(50)})
    header, arrays = read(path)
    assert header["name"] == "é" and arrays["x"].tolist() == list(range(50))
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"damaged|Cannot read"):
            read(path)


def test_other_kinds_and_newer_versions_are_named(tmp_path):
    save_archive(path := tmp_path / "a", "thing", 2, {}, {})
    with pytest.raises(InputError, match="newer"):
        read(path)
    with pytest.raises(InputError, match="holds a seedcut thing"):
        read(path, "project")


@pytest.mark.parametrize(("descr", "shape"), [("<f8", (10**6, 10**6)), ("|O", (1,))])
def test_huge_claims_and_pickles_are_refused(tmp_path, descr, shape):
    member = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        member, {"descr": descr, "shape": shape, "fortran_order": False}
    )
    with zipfile.ZipFile(path := tmp_path / "a", "w") as archive:
        archive.writestr("header.json", json.dumps({"kind": "thing", "version": 1}))
        archive.writestr("x.npy", member.getvalue())
    with pytest.raises(InputError, match="damaged"):
        read(path)
