"""`bypass`: a path around Slot Attention, for the objects that it misses (the paper's section 5)."""

from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.beyond.extensions.base import Extension, Host, Inputs, Module, needs_encoder
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.batching import in_batches
from srpr.core.convolution import Convolution
from srpr.core.encoders import Standardise
from srpr.core.layers import POSITION, Linear, coordinates
from srpr.core.sizes import SLOTS

_STANDARDISED_SCENES = 5000  # whose cells give the statistics


def _cells(convolution: Convolution, image: UInt8[Array, "height width 3"]) -> Float[Array, "cells features"]:
    return jnp.concatenate([convolution(image), coordinates(*convolution.map_shape(image.shape))], axis=-1)


class BypassEncoder(eqx.Module):
    """The reasoner chooses among slots and cells alike. A learned layer puts the cells in the slots' terms."""

    slots: Standardise
    cells: Standardise
    translate: Linear
    count: int = eqx.field(static=True)  # of the slots, which come first

    def __init__(
        self, examples: Float[np.ndarray, "n slots+cells features"], count: int = SLOTS, *, key: PRNGKeyArray
    ) -> None:
        channels = examples.shape[-1] - POSITION
        self.slots = Standardise(examples[:, :count])
        self.cells = Standardise(examples[:_STANDARDISED_SCENES, count:])
        self.translate = Linear(channels, channels, key=key)
        self.count = count

    def __call__(self, rows: Float[Array, "slots+cells features"]) -> Float[Array, "slots+cells features"]:
        cells = self.cells(rows[self.count :])
        looks = self.translate.on_many(cells[:, :-POSITION])
        cells = jnp.concatenate([looks, cells[:, -POSITION:]], axis=-1)
        slots = self.slots(rows[: self.count])
        return jnp.concatenate([slots, cells])


class Bypass(Extension):
    """It has no options."""

    changes_inputs: ClassVar[bool] = True

    def problem(self, host: Host) -> str | None:
        slots = host.settings.pretraining
        if slots and slots.channels != slots.slot_width:
            return "sets cells beside slots, so it needs as many channels as the slot_width"
        return needs_encoder(host, "sa")

    def inputs(self, objects: Inputs, model: SlotAutoencoder, images: UInt8[np.ndarray, "n height width 3"]) -> Inputs:
        """The slots, followed by the cells of the frozen convolution that Slot Attention read."""
        cells = in_batches(eqx.Partial(_cells, model.features.convolution), images)
        return np.concatenate([objects, cells], axis=1)

    def plain_encoder(self, inputs: Inputs, host: Host, key: PRNGKeyArray) -> Module:
        return BypassEncoder(inputs, host.settings.recipe.slots, key=key)
