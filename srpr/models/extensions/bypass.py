"""`bypass`: a path around Slot Attention, for the objects that it misses (the paper's section 5)."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.batching import in_batches
from srpr.models.convolution import CHANNELS, Convolution, map_side
from srpr.models.encoders import Standardise
from srpr.models.layers import Linear, coordinates
from srpr.models.slot_attention import SLOTS


def _cells(convolution: Convolution, image: UInt8[Array, "side side 3"]) -> Float[Array, "cells 34"]:
    return jnp.concatenate([convolution(image), coordinates(map_side(len(image)))], axis=-1)


def with_cells(
    slots: Float[np.ndarray, "n 6 34"], model: SlotAutoencoder, images: UInt8[np.ndarray, "n side side 3"]
) -> Float[np.ndarray, "n 6+cells 34"]:
    """The slots, followed by the cells of the frozen convolution that Slot Attention read."""
    return np.concatenate([slots, in_batches(eqx.Partial(_cells, model.features.convolution), images)], axis=1)


class BypassEncoder(eqx.Module):
    """The reasoner chooses among slots and cells alike. A learned layer puts the cells in the slots' terms."""

    slots: Standardise
    cells: Standardise
    translate: Linear

    def __init__(self, examples: Float[np.ndarray, "n 6+cells 34"], *, key: PRNGKeyArray) -> None:
        self.slots, self.cells = Standardise(examples[:, :SLOTS]), Standardise(examples[:5000, SLOTS:])
        self.translate = Linear(CHANNELS, CHANNELS, key=key)

    def __call__(self, rows: Float[Array, "6+cells 34"]) -> Float[Array, "6+cells 34"]:
        cells = self.cells(rows[SLOTS:])
        cells = jnp.concatenate([self.translate.on_many(cells[:, :-2]), cells[:, -2:]], axis=-1)
        return jnp.concatenate([self.slots(rows[:SLOTS]), cells])
