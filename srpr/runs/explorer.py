"""A notebook's explorer: pick a model, a scene, a head and a relation, and see what the PrediNet does."""

from collections.abc import Mapping
from functools import cached_property
from math import isqrt
from typing import Any

import equinox as eqx
import ipywidgets as widgets
import numpy as np
from jaxtyping import Array, Float

from srpr.analysis.sparsity import Heads, observe
from srpr.analysis.trees import AncillaryTree
from srpr.data.tasks import generate
from srpr.errors import SrprError
from srpr.models.batching import in_batches
from srpr.models.build import HEADS, RELATIONS
from srpr.models.network import Network
from srpr.plots.inside import inside_a_head
from srpr.plots.style import as_png
from srpr.plots.trees import pair_names
from srpr.runs.result import Result
from srpr.runs.sparsity import relation_weights
from srpr.settings import BENCHMARKS, PROFILES

SCENES = 20


def _attention(model: Network, scene: Array) -> Array:
    return model.reasoner.attention(model.encoder(scene))  # pyright: ignore[reportFunctionMemberAccess]


class _Inside:
    """What one model does on some test scenes of its last task, worked out when it is first shown."""

    def __init__(self, result: Result) -> None:
        self.result, self.task = result, BENCHMARKS[result.experiment.benchmark][-1]
        self.names = pair_names(len(relation_weights(result)))
        self.scenes = generate(self.task, SCENES, 0, "test")

    @cached_property
    def attention(self) -> Float[np.ndarray, "scenes heads 2 objects"]:
        return in_batches(eqx.Partial(_attention, self.result.model), self.result.examples(self.scenes).inputs)

    @cached_property
    def heads(self) -> Heads:
        e = self.result.experiment
        train = generate(self.task, PROFILES[e.profile].tree_scenes, e.seed, "train")
        return observe(self.result.model, self.result.examples(train).inputs)

    @cached_property
    def regions(self) -> Float[np.ndarray, "scenes objects down across"] | None:
        """A slot's mask, a true object's, or a cell of a square map."""
        objects, images, side = self.attention.shape[-1], self.scenes.images, isqrt(self.attention.shape[-1])
        if self.result.slots:
            masks = self.result.slots.segment(images).masks * np.expand_dims(images.any(-1), 1)
        elif self.result.experiment.encoder == "gt" and self.scenes.masks is not None:
            masks = 1.0 * (self.scenes.masks[:, None] == np.arange(1, objects + 1)[:, None, None])
        else:
            masks = np.tile(np.eye(side**2).reshape(-1, side, side), (SCENES, 1, 1, 1))
        return masks if masks.shape[1] == objects else None

    def picture(self, name: str, scene: int, head: int, relation: int) -> bytes:
        tree = AncillaryTree(self.heads.inputs(head), self.heads.outputs[:, head, relation])
        regions, e = None if self.regions is None else self.regions[scene], self.result.experiment
        title = f"{name}: scene {scene}, head {head}, relation {relation} ({e.profile} profile, seed {e.seed})"
        return as_png(
            inside_a_head(self.scenes.images[scene], regions, self.attention[scene, head], tree, self.names, title)
        )


class Explorer(widgets.VBox):
    """Controls above a picture. A page with no kernel behind it shows the picture alone."""

    def __init__(self, models: Mapping[str, _Inside]) -> None:
        self.models, self.image = models, widgets.Image(format="png")
        self.controls = [widgets.Dropdown(options=list(models), description="model")] + [
            widgets.IntSlider(max=count - 1, description=name, continuous_update=False)
            for name, count in (("scene", SCENES), ("head", HEADS), ("relation", RELATIONS))
        ]
        for control in self.controls:
            control.observe(self._redraw, "value")
        self._redraw()
        super().__init__([widgets.HBox(self.controls[:2]), widgets.HBox(self.controls[2:]), self.image])

    def _redraw(self, _change: object = None) -> None:
        chosen: list[Any] = [control.value for control in self.controls]
        self.image.value = self.models[chosen[0]].picture(*chosen)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        plain = {"image/png": bytes(self.image.value), "text/plain": "An explorer of PrediNet heads"}
        return (super()._repr_mimebundle_(**options) or {}) | plain


def explore(results: Mapping[str, Result]) -> Explorer:
    """An explorer of some trained PrediNets, by name."""
    if not results:
        raise SrprError('Give explore at least one result, as in explore({"mine": result}).')
    return Explorer({name: _Inside(result) for name, result in results.items()})
