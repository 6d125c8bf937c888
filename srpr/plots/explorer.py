"""A notebook's explorer: pick a model, a scene, a head and a relation, and see a picture of that."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets
from IPython.display import DisplayHandle, display

WORKING = "Working…"
_WITHOUT_A_KERNEL = "The explorer's controls appear here when the cell is run."


class Explorer(widgets.VBox):
    """Controls above a picture. A page with no kernel behind it shows the picture alone.

    Args:
        models: By name, each an `Inside` of `srpr.experiments.explorer`, whose `counts` and `picture` it uses.
    """

    def __init__(self, models: Mapping[str, Any]) -> None:
        self.models = models
        self.image = widgets.Image(format="png")
        self.status = widgets.Label()
        self.chooser = widgets.Dropdown(options=list(models), description="model")
        self.sliders = [
            widgets.IntSlider(min=1, description=name, continuous_update=False)
            for name in ("scene", "head", "relation")
        ]
        self.controls = [self.chooser, *self.sliders]
        self.panel = widgets.HBox([*self.controls, self.status], layout={"flex_flow": "row wrap"})
        self._shown: list[DisplayHandle] = []
        self._redraw()
        for control in self.controls:
            control.observe(self._redraw, "value")
        super().__init__([self.panel, self.image])

    def _redraw(self, _change: object = None) -> None:
        self.status.value = WORKING
        try:
            self.image.value = self._picture()
        finally:
            self.status.value = ""
        for handle in self._shown:
            handle.update(self._as_output(), raw=True)

    def _picture(self) -> bytes:
        name: Any = self.chooser.value
        model = self.models[name]
        for slider, count in zip(self.sliders, model.counts, strict=True):
            slider.max = count
        chosen: list[Any] = [slider.value for slider in self.sliders]
        return model.picture(name, *(number - 1 for number in chosen))

    def _as_output(self) -> dict[str, Any]:
        return {"image/png": bytes(self.image.value), "text/plain": "An explorer of PrediNet heads"}

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return (super()._repr_mimebundle_(**options) or {}) | self._as_output()

    def _ipython_display_(self) -> None:
        """The picture is an output of its own. A widget dies with its kernel, and a saved notebook would lose it."""
        controls = self.panel._repr_mimebundle_() or {}
        display(controls | {"text/plain": _WITHOUT_A_KERNEL}, raw=True)
        handle = display(self._as_output(), raw=True, display_id=True)
        if handle:
            self._shown.append(handle)
