"""The panels, called like `seedcut.random_walker`."""

import numpy as np
from hard_inputs.ways import result_of
from napari.components import ViewerModel
from real_window import settle

from seedcut import InputError
from seedcut.widgets.fill_panel import FillPanel
from seedcut.widgets.segment_panel import SegmentPanel


class Driver:
    def __init__(self, kind):
        self.viewer = ViewerModel()
        self.panel = kind(self.viewer)

    def close(self):
        self.panel.shut_down()
        settle(self.panel)

    def open(self, form, image, marks, spacing, channel_axis):
        """Replace the layers. Channels last are colours; others get a layer each."""
        self.viewer.layers.clear()
        look = {"rgb": True} if channel_axis == -1 else {"rgb": False, "channel_axis": channel_axis}
        self.viewer.add_image(image, scale=spacing, **look)
        form.channels.layers = list(self.viewer.layers[1:])
        form.time_axis = None
        if marks.dtype.kind == "f" or not marks.dtype.isnative:  # which napari cannot show
            marks = marks.astype(np.int32)
        return self.viewer.add_labels(marks, name="seeds", scale=spacing)

    def press(self, button):
        settle(self.panel)
        button.native.click()
        settle(self.panel)
        status = self.panel.status
        assert not status.value.startswith("That failed"), status.value
        if status.native.styleSheet():
            raise InputError(status.value)

    def data_of(self, role):
        return [np.array(layer.data) for layer in self.viewer.layers if role in layer.name]


class SegmentDriver(Driver):
    def __init__(self):
        super().__init__(SegmentPanel)
        self.panel.workspace.background.value = 0  # so that the result holds every label

    def __call__(
        self, image, seeds, spacing=None, channel_axis=None, mask=None, earlier=(), **parameters
    ):
        workspace, running = self.panel.workspace, self.panel.running
        running.live.value = running.maps["probability"].value = False
        first = earlier[0].copy() if earlier else seeds
        layer = self.open(workspace.images, image, first, spacing, channel_axis)
        if mask is not None:
            workspace.guides.mask.layer = self.viewer.add_labels(mask, name="mask", scale=spacing)
        workspace.parameters.set("walk", parameters)
        self.press(running.run_button)
        running.live.value = bool(earlier)
        for strokes in [*earlier[1:], seeds] if earlier else []:
            edited = np.nonzero(strokes != layer.data)
            layer.data_setitem(edited, strokes[edited])
            settle(self.panel)
        return result_of(*self.data_of("result"), self._probabilities)

    def _probabilities(self):
        self.panel.running.maps["probability"].value = True
        self.press(self.panel.running.run_button)
        return np.stack(self.data_of("probability"))


class FillDriver(Driver):
    def __init__(self):
        super().__init__(FillPanel)

    def __call__(self, image, labels, spacing=None, channel_axis=None, only=None):
        layer = self.open(self.panel.images, image, labels, spacing, channel_axis)
        layer.selected_label, self.panel.only_selected.value = only or 1, only is not None
        self.press(self.panel.fill_button)
        return result_of(*self.data_of("filled"))
