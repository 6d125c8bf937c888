"""Slot Attention that redraws a frozen network's features, after DINOSAUR (Seitzer et al., 2023).

grid of features → a few numbers for each cell → slots → attention over the cells → masks over the pixels
"""

from itertools import product
from typing import NamedTuple

import cv2
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from srpr.checks.errors import SrprError
from srpr.checks.pixels import BRIGHTEST
from srpr.core.autoencoder import Images
from srpr.core.layers import MLP, RELU_GAIN, Linear, as_weight, coordinates
from srpr.core.loop import StableLoss
from srpr.core.priors import Training
from srpr.core.slot_attention import Binding, SlotAttention, position_features, positions
from srpr.settings import Pretraining

Grids = Float[np.ndarray, "n down across features"]
Cells = Float[np.ndarray, "n down across components"]

DRAWS = 16  # of the first slots, for each image that is segmented
_ALIGNMENTS = 3  # times that the draws are matched to their mean
_FARTHER = 3  # a cell's chance to seed a slot grows as this power of its squared distance from the seeds so far
_NEAR = 0.7  # cells: how far a cell's attention spreads over the pixels
_ALIKE = 0.1  # of full brightness: how far their colours may be from its own
_TINY = 1e-6


class FeatureSegmentation(NamedTuple):
    """What slots found in a backbone's features. `masks` and `attention` sum to 1 over slots."""

    slots: Float[np.ndarray, "n slots slot_width"]
    masks: Float[np.ndarray, "n slots height width"]
    attention: Float[np.ndarray, "n slots down across"]
    cells: Cells


def _unit(x: Float[np.ndarray, "*batch width"]) -> Float[np.ndarray, "*batch width"]:
    return x / (np.linalg.norm(x, axis=-1, keepdims=True) + _TINY)


class Reduction(eqx.Module):
    """From a backbone's features to the cells that slots read and redraw. No gradient trains it."""

    centre: Float[Array, " features"]
    axes: Float[Array, "features components"]
    blending: float = eqx.field(static=True)

    def fitted(self, grids: Grids) -> "Reduction":
        """With the mean and the principal axes of these grids' cells."""
        cells = grids.reshape(-1, grids.shape[-1])
        centre = cells.mean(0, dtype=float)
        centred = cells - centre.astype(cells.dtype)
        _, axes = np.linalg.eigh(centred.T @ centred)
        widest = axes[:, ::-1][:, : self.axes.shape[1]]
        return Reduction(as_weight(centre), as_weight(widest), self.blending)

    def __call__(self, grids: Grids) -> Cells:
        """Each cell's principal components, blended with those of the cells like it in the same image."""
        if grids.shape[-1] != len(self.centre):
            raise SrprError(f"These slots read {len(self.centre)} features in a cell, not {grids.shape[-1]}.")
        directions = _unit((grids - np.asarray(self.centre)) @ np.asarray(self.axes))
        n, down, across, components = directions.shape
        blended = [softmax(x @ x.T / self.blending, axis=-1) @ x for x in directions.reshape(n, -1, components)]
        return _unit(np.reshape(blended, directions.shape)) * components**0.5


class FeatureAutoencoder(eqx.Module):
    """cells → slots → cells. This is the part that pretraining trains."""

    seed: Linear
    slot_attention: SlotAttention
    slot: Linear
    position: Linear
    decoder: MLP
    settings: Pretraining = eqx.field(static=True)

    def __init__(self, settings: Pretraining, *, key: PRNGKeyArray) -> None:
        assert settings.backbone and settings.pointwise
        keys = jax.random.split(key, 5)
        components = settings.backbone.components
        width = settings.slot_width
        hidden = settings.pointwise.widths
        self.seed = Linear(components, width, key=keys[0])
        self.slot_attention = SlotAttention(
            width=width, iterations=settings.iterations, features=components, key=keys[1]
        )
        self.slot = Linear(width, hidden[0], key=keys[2])
        self.position = Linear(position_features(settings.pointwise.octaves), hidden[0], gain=RELU_GAIN, key=keys[3])
        self.decoder = MLP([*hidden, components + 1], key=keys[4])
        self.settings = settings.changed(seed=0)  # so that one compiled step serves every seed

    def __call__(self, cells: Float[Array, "down across components"], key: PRNGKeyArray) -> list[Binding]:
        """Slot Attention, from first slots that are seeded on cells unlike each other."""
        flat = cells.reshape(-1, cells.shape[-1])
        distances = jnp.full(len(flat), 1 / _TINY)
        seeds = []
        for luck in jax.random.gumbel(key, (self.settings.slots, len(flat))):
            seeds.append(flat[jnp.argmax(_FARTHER * jnp.log(distances + _TINY) + luck)])
            distances = jnp.minimum(distances, jnp.mean((flat - seeds[-1]) ** 2, axis=-1))
        in_place_of_noise = self.seed(jnp.stack(seeds))
        return self.slot_attention(flat, in_place_of_noise, self.settings.earlier_gradient)

    def redraw(
        self, slots: Float[Array, "slots slot_width"], shape: tuple[int, ...], chosen: Int[Array, " chosen"]
    ) -> tuple[Float[Array, "slots chosen"], Float[Array, "slots chosen components"]]:
        """At some cells of a grid, the log of each slot's share of the cell, and what it draws there."""
        assert self.settings.pointwise
        places = jnp.asarray(positions((shape[0], shape[1]), self.settings.pointwise.octaves))[chosen]
        hidden = self.slot(slots)[:, None] + self.position(places)
        hidden = hidden.reshape(len(slots) * len(chosen), -1)
        for layer in self.decoder.layers:
            hidden = layer.on_many(jax.nn.relu(hidden))
        drawn = hidden.reshape(len(slots), len(chosen), -1)
        return jax.nn.log_softmax(drawn[..., -1], axis=0), drawn[..., :-1]

    def loss(
        self, cells: Float[Array, "down across components"], chosen: Int[Array, " chosen"], key: PRNGKeyArray
    ) -> Float[Array, ""]:
        """How unlikely the `chosen` cells are, if each is what one slot drew there, with some noise."""
        assert self.settings.backbone
        sharpness = self.settings.backbone.sharpness
        slots = self(cells, key)[-1].slots
        log_shares, drawn = self.redraw(slots, cells.shape, chosen)
        targets = cells.reshape(-1, cells.shape[-1])[chosen]
        errors = jnp.mean((drawn - targets) ** 2, axis=-1)
        return -jax.nn.logsumexp(log_shares - sharpness * errors, axis=0).mean() / sharpness


@eqx.filter_jit
def _draws(model: FeatureAutoencoder, cells: Array, key: PRNGKeyArray, iteration: int) -> tuple[Array, ...]:
    return jax.vmap(lambda key: tuple(model(cells, key)[iteration - 1]))(jax.random.split(key, DRAWS))


@eqx.filter_jit
def _redrawn(model: FeatureAutoencoder, cells: Array, key: PRNGKeyArray) -> Array:
    every = jnp.arange(cells.shape[0] * cells.shape[1])
    log_shares, drawn = model.redraw(model(cells, key)[-1].slots, cells.shape, every)
    return (jnp.exp(log_shares)[..., None] * drawn).sum(0).reshape(cells.shape)


def consensus(
    slots: Float[np.ndarray, "draws slots slot_width"], attention: Float[np.ndarray, "draws slots cells"]
) -> tuple[Float[np.ndarray, "slots slot_width"], Float[np.ndarray, "slots cells"]]:
    """The mean over draws, once each draw's slots are put in the order that overlaps most with the others'."""
    draws = np.arange(len(slots))[:, None]
    mean = attention[0]
    orders = []
    for _ in range(_ALIGNMENTS):
        orders = [linear_sum_assignment(mean @ drawn.T, maximize=True)[1] for drawn in attention]
        mean = attention[draws, orders].mean(0)
    return slots[draws, orders].mean(0), mean


class FeatureSlots(eqx.Module):
    """All that comes after the backbone.

    Args:
        settings: Its sizes.
        key: Draws the first weights.
    """

    reduction: Reduction
    autoencoder: FeatureAutoencoder

    def __init__(self, settings: Pretraining, *, key: PRNGKeyArray) -> None:
        backbone = settings.backbone
        assert backbone
        axes = np.eye(backbone.features, backbone.components)
        self.reduction = Reduction(as_weight(np.zeros(backbone.features)), as_weight(axes), backbone.blending)
        self.autoencoder = FeatureAutoencoder(settings, key=key)

    def bind(
        self, cells: Cells, seed: int = 0, iteration: int | None = None
    ) -> tuple[Float[np.ndarray, "n slots slot_width"], Float[np.ndarray, "n slots down across"]]:
        """Each image's slots and their attention, as the consensus of several draws of the first slots."""
        last = self.autoencoder.slot_attention.iterations
        iteration = last if iteration is None else iteration
        if iteration not in range(1, last + 1):
            raise SrprError(f"iteration must be from 1 to {last}, not {iteration!r}.")
        key = jax.random.key(seed)
        found = [consensus(*jax.device_get(_draws(self.autoencoder, grid, key, iteration))) for grid in cells]
        slots, attention = map(np.stack, zip(*found, strict=True))
        return slots, attention.reshape(*slots.shape[:2], *cells.shape[1:3])

    def segment(self, images: Images, cells: Cells, seed: int = 0, iteration: int | None = None) -> FeatureSegmentation:
        """Slots, masks and attention, for some images and their cells."""
        slots, attention = self.bind(cells, seed, iteration)
        masks = np.empty((*slots.shape[:2], *images.shape[1:3]), np.float32)
        for row, image in enumerate(images):
            masks[row] = self.to_pixels(attention[row], image)
        return FeatureSegmentation._make([slots, masks, attention, cells])

    def objects(self, cells: Cells) -> Float[np.ndarray, "n slots slot_width+2"]:
        """What a reasoner reads: each slot, with the centroid of its attention appended."""
        slots, attention = self.bind(cells)
        weights = attention.reshape(*slots.shape[:2], -1)
        centroids = weights @ coordinates(*cells.shape[1:3]) / (weights.sum(-1, keepdims=True) + _TINY)
        return np.concatenate([slots, centroids], axis=-1)

    def unexplained(self, cells: Cells) -> float:
        """The squared error of the redrawn cells, as a share of their variance."""
        redrawn = np.stack([_redrawn(self.autoencoder, grid, jax.random.key(0)) for grid in cells])
        return float(np.mean((redrawn - cells) ** 2) / max(cells.var(axis=(0, 1, 2)).mean(), _TINY))

    @staticmethod
    def to_pixels(
        maps: Float[np.ndarray, "slots down across"], image: UInt8[np.ndarray, "height width 3"]
    ) -> Float[np.ndarray, "slots height width"]:
        """Enlarge maps over the cells. A pixel takes most from the cells that are near it and have its colour."""
        down, across = maps.shape[1:]
        height, width = image.shape[:2]
        colours = image / np.float32(BRIGHTEST)
        cell_colours = cv2.resize(colours, (across, down), interpolation=cv2.INTER_AREA)
        y = (np.arange(height) + 0.5) * down / height - 0.5  # in cells
        x = (np.arange(width) + 0.5) * across / width - 0.5
        total = np.zeros((len(maps), height, width))
        for dy, dx in product((-1, 0, 1), repeat=2):
            rows = np.clip(y.round() + dy, 0, down - 1).astype(int)
            columns = np.clip(x.round() + dx, 0, across - 1).astype(int)
            apart = (y - rows)[:, None] ** 2 + (x - columns) ** 2
            unlike = np.mean((colours - cell_colours[rows][:, columns]) ** 2, axis=-1)
            total += np.exp(-(apart / _NEAR**2 + unlike / _ALIKE**2) / 2) * maps[:, rows][:, :, columns]
        return (total / total.sum(0)).astype(np.float32)


class FeatureLoss(StableLoss):
    """How badly slots redraw a backbone's features, on a sample of the cells that a batch shares."""

    sampled: int

    def __call__(
        self, model: FeatureAutoencoder, cells: Float[Array, "batch down across components"], training: Training
    ) -> tuple[Float[Array, ""], dict]:
        for_cells, for_slots = jax.random.split(training.key)
        chosen = jax.random.permutation(for_cells, cells.shape[1] * cells.shape[2])[: self.sampled]
        return jax.vmap(model.loss, (0, None, 0))(cells, chosen, jax.random.split(for_slots, len(cells))).mean(), {}
