import ast
from pathlib import Path

import seedcut


def test_type_checkers_see_the_names_that_load_on_first_use():
    source = ast.parse(Path(seedcut.__file__).read_text(encoding="utf-8"))
    declared = {
        node.names[0].asname: node.module
        for node in ast.walk(source)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("seedcut.")
    }
    assert declared == {name: getattr(seedcut, name).__module__ for name in seedcut.__all__}
