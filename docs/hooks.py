"""Write the API page's parameter tables from the models that define the parameters."""

from seedcut.parameters.cut import CutParameters
from seedcut.parameters.surface import SurfaceParameters
from seedcut.parameters.walk import WalkParameters


def on_page_markdown(markdown, **_):
    lines = []
    for model in (WalkParameters, CutParameters, SurfaceParameters):
        lines += [f"### {model.__name__}", "", model.__doc__.splitlines()[0], ""]
        lines += ["| keyword | default | meaning |", "|---|---|---|"]
        for name, field in model.model_fields.items():
            lines.append(f"| `{name}` | `{field.default!r}` | {field.description} |")
        lines.append("")
    return markdown.replace("<!-- parameters -->", "\n".join(lines))
