import pytest

from seedcut import InputError
from seedcut.io import load_parameters, save_parameters
from seedcut.parameters.walk import WalkParameters

VALUES = {"beta": 90.5, "find": "similar"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_an_editor_saved_it(tmp_path, encoding, line_end):
    path = tmp_path / "réglages.json"
    save_parameters(path, "walk", VALUES)
    path.write_text(path.read_text(), encoding, newline=line_end)
    assert load_parameters(path) == ("walk", WalkParameters(**VALUES).model_dump())


def test_a_version_may_be_written_with_a_point(tmp_path):
    (tmp_path / "p.json").write_text('{"version": 1.0, "parameters": {"max_iterations": 3.0}}')
    assert load_parameters(tmp_path / "p.json")[1]["max_iterations"] == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"parameters": {"beta": 1,5}}', "line 1 column"),
        (b'{"parameters": {"b\xe9ta": 1}}', "not UTF-8"),
        ('{"parameters": {"béta": 1}}'.encode(), "no parameter 'béta'"),
        (b'{"parameters": {"beta": -1}}', "beta=-1"),
        (b'{"parameters": {"beta": 1, "beta": 2}}', "set twice"),
        (b'{"parameters": {}, "beta": 2}', "'beta' is not"),
        (b'{"parameters": {}, "version": 2}', "upgrade"),
        (b'{"parameters": {}, "method": "flood"}', "walk or cut"),
        (b"[]", "must read like"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "p.json").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load_parameters(tmp_path / "p.json")
