"""Controls that choose layers and follow the layer list."""

from collections.abc import Callable
from typing import Any

from magicgui import widgets
from psygnal import Signal

from seedcut.widgets.controls import choice, listing, offer, row
from seedcut.widgets.panel import Panel


def layer_list_events(viewer: Any) -> list[Any]:
    events = viewer.layers.events
    return [events.inserted, events.removed, events.reordered, events.renamed]


class LayerChoice:
    """One layer or none. It holds on to its layer through renaming and reordering.

    `suggest` picks a layer from the suitable ones when none is chosen.
    """

    changed = Signal()

    def __init__(
        self,
        panel: Panel,
        label: str,
        tooltip: str,
        suits: Callable[[Any], bool],
        suggest: Callable[[list[Any]], Any] = lambda layers: None,
    ) -> None:
        self.box = choice(label, tooltip)
        self._layers, self.suits, self._suggest = panel.viewer.layers, suits, suggest
        self._layer: Any = None
        self._wants_none = False
        self._offered: list[Any] = []
        self.box.changed.connect(self._picked)
        panel.connections.add(layer_list_events(panel.viewer), self.refresh)
        self.refresh()

    @property
    def layer(self) -> Any:
        return self._layer

    @layer.setter
    def layer(self, layer: Any) -> None:
        previous, self._layer = self._layer, layer
        self._wants_none &= layer is None
        self._offered = [None, *filter(self.suits, self._layers)]
        names = ["none", *(one.name for one in self._offered[1:])]
        # magicgui merges entries of one name, and a layer may be called "none".
        entries = [(name + " " * bool(place), place) for place, name in enumerate(names)]
        offer(self.box, entries, self._offered.index(layer))
        if layer is not previous:
            self.changed.emit()

    def beside(self, button: Any) -> Any:
        """Return a row of a form: this control, and a small button that makes a layer for it."""
        button.max_width = 48
        return row(self.box, button, label=self.box.label)

    def refresh(self) -> None:
        suitable = list(filter(self.suits, self._layers))
        is_settled = self._wants_none or self._layer in suitable
        self.layer = self._layer if is_settled else self._suggest(suitable)

    def _picked(self, place: int | None) -> None:
        if place is not None and self._offered[place] is not self._layer:
            self._layer = self._offered[place]
            self._wants_none = self._layer is None
            self.changed.emit()


class LayersChoice:
    """Any number of layers."""

    changed = Signal()

    def __init__(
        self, panel: Panel, label: str, tooltip: str, suits: Callable[[Any], bool]
    ) -> None:
        self.box = listing(widgets.Select, label, tooltip)
        self.box.native.setSelectionMode(self.box.native.SelectionMode.MultiSelection)
        self.box.max_height = 72
        self.offered: list[Any] = []
        self._all, self.suits = panel.viewer.layers, suits
        self._layers: list[Any] = []
        self.box.changed.connect(self._picked)
        panel.connections.add(layer_list_events(panel.viewer), self.refresh)
        self.refresh()

    @property
    def layers(self) -> list[Any]:
        return self._layers

    @layers.setter
    def layers(self, layers: list[Any]) -> None:
        self.offered = list(filter(self.suits, self._all))
        previous, self._layers = self._layers, [one for one in layers if one in self.offered]
        entries = [(one.name, place) for place, one in enumerate(self.offered)]
        offer(self.box, entries, [self.offered.index(one) for one in self._layers])
        if previous != self._layers:
            self.changed.emit()

    def refresh(self) -> None:
        self.layers = self._layers

    def _picked(self, places: list[int]) -> None:
        self._layers = [self.offered[place] for place in sorted(places)]
        self.changed.emit()
