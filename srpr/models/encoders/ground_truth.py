"""The ground-truth encoder, which reads a vector of properties for each object."""

import equinox as eqx
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.models.layers import Linear
from srpr.models.part import EncoderPart
from srpr.settings import Stage1
from srpr.settings.sizes import SLOT_WIDTH


class GroundTruthEncoder(eqx.Module):
    """A learned linear layer over each object's true properties, to the width of a slot with its position."""

    linear: Linear

    def __init__(self, properties: int, slot_width: int = SLOT_WIDTH, *, key: PRNGKeyArray) -> None:
        self.linear = Linear(properties, slot_width + 2, key=key)

    def __call__(self, slots: Float[Array, "*batch objects properties"]) -> Float[Array, "*batch objects features"]:
        return self.linear(slots)


def _build(settings: Stage1, slots: Float[np.ndarray, "n objects properties"], key: PRNGKeyArray) -> GroundTruthEncoder:
    return GroundTruthEncoder(slots.shape[-1], settings.recipe.slot_width, key=key)


GROUND_TRUTH = EncoderPart(title="GT", build=_build, sizes=("slot_width",), position=lambda recipe: 0)
