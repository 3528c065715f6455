"""The method and its parameters. Controls, defaults and tooltips come from the parameter models."""

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

from magicgui import widgets
from psygnal import Signal
from pydantic.fields import FieldInfo

from seedcut.io.parameter_file import METHOD_PARAMETERS, load_parameters, save_parameters
from seedcut.parameters.base import Parameters
from seedcut.widgets.controls import ask_to_open, ask_to_save, choice, row
from seedcut.widgets.panel import Panel

_METHODS = [("random walker", "walk"), ("graph cut", "cut")]
_BASIC = ("find", "edges")
_FILES = "Parameters (*.json)"


def entered_values(model: type[Parameters], controls: Mapping[str, Any]) -> dict[str, Any]:
    """Check what the controls hold. One that is left empty takes its default."""
    given = {name: one.value for name, one in controls.items() if str(one.value).strip()}
    return model.checked(given).model_dump()


def control_for(name: str, field: FieldInfo) -> Any:
    label, tooltip = name.replace("_", " ").capitalize(), field.description or ""
    if get_origin(field.annotation) is Literal:
        control = choice(label, tooltip, get_args(field.annotation))
        control.value = field.default
    elif field.annotation is bool:
        control = widgets.CheckBox(value=field.default, text=label, tooltip=tooltip)
    else:  # text, because numbers here span many powers of ten and may be left to the method
        control = widgets.LineEdit(label=label, tooltip=tooltip)
        default = "automatic" if field.default is None else str(field.default)
        control.native.setPlaceholderText(default)
    return control


class ParameterForm:
    """The rows in `basic` are for everyone; those in `advanced` can be folded away."""

    changed = Signal()

    def __init__(self, panel: Panel) -> None:
        self.method = choice(
            "Method",
            "The random walker also says how sure it is. The graph cut gives crisp outlines.",
            _METHODS,
        )
        self.method.changed.connect(self._method_changed)
        self._controls: dict[str, dict[str, Any]] = {method: {} for method in METHOD_PARAMETERS}
        shared: dict[tuple[str, str], Any] = {}
        for method, model in METHOD_PARAMETERS.items():
            for name, field in model.model_fields.items():
                key = name, repr(field)  # one control, where both methods mean the same
                if key not in shared:
                    shared[key] = control = control_for(name, field)
                    is_text = isinstance(control, widgets.LineEdit)
                    signal = control.native.editingFinished if is_text else control.changed
                    signal.connect(lambda: self.changed.emit())
                self._controls[method][name] = shared[key]
        self._all = list(shared.values())
        self.basic = [self.method, *(one for key, one in shared.items() if key[0] in _BASIC)]
        self.advanced = [one for one in self._all if not any(one is basic for basic in self.basic)]
        self.buttons = row(
            panel.button("Save parameters…", "For later, or for the command line.", self._save),
            panel.button("Load parameters…", "Use saved parameters.", self._load),
        )

    def __getitem__(self, name: str) -> Any:
        """Return the chosen method's control for a parameter."""
        return self._controls[self.method.value][name]

    def values(self) -> dict[str, Any]:
        """Return the chosen method's checked parameters."""
        method = self.method.value
        return entered_values(METHOD_PARAMETERS[method], self._controls[method])

    def set(self, method: str, parameters: Mapping[str, Any]) -> None:
        model = METHOD_PARAMETERS[method]
        with self.changed.blocked():
            for name, value in model.checked(parameters):
                control = self._controls[method][name]
                if isinstance(control, widgets.LineEdit):
                    value = "" if value == model.model_fields[name].default else str(value)
                control.value = value
            self.method.value = method
        self.changed.emit()

    def show_what_applies(self) -> None:
        own = self._controls[self.method.value].values()
        for control in self._all:
            control.visible = any(control is one for one in own)

    def _method_changed(self) -> None:
        self.show_what_applies()
        self.changed.emit()

    def _save(self) -> None:
        values = self.values()
        if path := ask_to_save("Save parameters", _FILES, "parameters.json"):
            save_parameters(path, self.method.value, values)

    def _load(self) -> None:
        if path := ask_to_open("Load parameters", _FILES):
            self.set(*load_parameters(path))
