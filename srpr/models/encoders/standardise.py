"""The encoder for pretrained slots. Slot Attention is frozen, so it runs once, before training."""

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from srpr.models.layers import as_weight
from srpr.models.part import EncoderPart
from srpr.settings.sizes import EncoderSizes


class Standardise(eqx.Module):
    """Shift and scale each feature by fixed statistics. It is the whole encoder for frozen Slot Attention's slots."""

    mean: Float[Array, " features"]
    scale: Float[Array, " features"]

    def __init__(self, examples: Float[np.ndarray, "*examples features"]) -> None:
        rows = examples.reshape(-1, examples.shape[-1])
        spread = rows.std(0, dtype=np.float64)
        self.mean = as_weight(rows.mean(0, dtype=np.float64))
        self.scale = as_weight(1 / (spread + 1e-3 * spread.mean() + 1e-12))  # a constant feature stays small

    def __call__(self, x: Float[Array, "*batch features"]) -> Float[Array, "*batch features"]:
        mean, scale = jax.lax.stop_gradient((self.mean, self.scale))
        return (x - mean) * scale


PRETRAINED_SLOTS = EncoderPart(
    title="SA",
    build=lambda settings, slots, key: Standardise(slots),
    sizes=tuple(EncoderSizes.model_fields),
    position=lambda recipe: recipe.slot_width,
)
