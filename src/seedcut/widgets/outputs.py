"""The layers that the panels make. They are known by identity, so renaming them is harmless."""

from typing import Any
from weakref import WeakKeyDictionary, ref

from napari.layers import Image, Labels
from napari.utils.colormaps import Colormap, DirectLabelColormap

from seedcut.widgets.geometry import geometry_of, place

_made: WeakKeyDictionary[Any, tuple[ref[Any], str]] = WeakKeyDictionary()


def role_of(layer: Any) -> str | None:
    """Return what a panel made the layer for, or None if the layer is the user's."""
    return _made[layer][1] if layer in _made else None


def outputs_of(viewer: Any, source: Any) -> dict[str, Any]:
    """Return the layers made for `source`, by role."""
    own = [layer for layer in viewer.layers if layer in _made and _made[layer][0]() is source]
    return {_made[layer][1]: layer for layer in own}


def hand_over(layer: Any) -> None:
    """Make a layer the user's: nothing writes to it again."""
    _made.pop(layer, None)


def add_output(viewer: Any, source: Any, role: str, layer: Any, below: Any = None) -> Any:
    """Insert a layer above `source`, and leave the selection, and so the brush, as it was."""
    _made[layer] = ref(source), role
    insert_quietly(viewer, layer, source, below)
    return layer


def insert_quietly(viewer: Any, layer: Any, above: Any, below: Any = None) -> None:
    layers = viewer.layers
    selected, active = set(layers.selection), layers.selection.active
    top = layers.index(below) if below in layers else len(layers)
    layers.insert(max(top, layers.index(above) + 1), layer)
    if active is None:
        layers.selection = selected
    else:
        layers.selection.active = active


def show_array(viewer: Any, image: Any, role: str, data: Any, below: Any, **look: Any) -> Any:
    """Show labels or a map from 0 to 1 on `image`, in the same layer as last time."""
    layer = outputs_of(viewer, image).get(role)
    if layer is None:
        settings = {"name": f"{image.name} {role}", **geometry_of(image), **look}
        if data.dtype.kind == "f":
            layer = Image(data, contrast_limits=(0, 1), rgb=False, blending="additive", **settings)
        else:
            layer = Labels(data, **settings)
        return add_output(viewer, image, role, layer, below)
    place(layer, geometry_of(image))
    if layer.data is data:
        layer.refresh(thumbnail=False, extent=False, highlight=False)
    else:
        layer.data = data
    return layer


def copy_of(colormap: Any) -> Any:
    """Copy labels' colours. Shared, "show selected" on one layer would filter the other too."""
    if isinstance(colormap, DirectLabelColormap):
        return DirectLabelColormap(color_dict=dict(colormap.color_dict))
    fields = ("colors", "controls", "seed", "background_value")
    return type(colormap)(**{name: getattr(colormap, name) for name in fields})


def tint(colour: Any) -> Any:
    """Return a colormap from black to a label's colour."""
    name = "#{:02x}{:02x}{:02x}".format(*(round(255 * float(part)) for part in colour[:3]))
    return Colormap(["black", name], name=name)
