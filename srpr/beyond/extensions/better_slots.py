"""`better_slots`: two ways to start Slot Attention so that it misses fewer objects. Neither sees a label."""

from dataclasses import fields
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, UInt8
from pydantic import PositiveInt

from srpr.beyond.extensions.base import Extension, Host, needs_encoder
from srpr.beyond.pretrained_slots import PretrainedAutoencoder
from srpr.beyond.sprite_decoder import SpriteDecoder
from srpr.checks.pixels import BRIGHTEST
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.convolution import RGB, cell_centres
from srpr.core.grid import SIDE
from srpr.core.layers import POSITION
from srpr.core.slot_attention import Binding, Pixels
from srpr.settings import Pretraining
from srpr.settings.pretrainings import Kind
from srpr.settings.schema import SpriteLoss

DRAWS = 4
_STRIDE = 3  # the draws are compared on one row and one column in this many
_SEEDED_CELLS = np.s_[::2, ::2]  # every other row and column of the feature map


class AnchoredDecoder(SpriteDecoder):
    """A slot's last two numbers are its anchor, which its sprite is placed from. The rest cannot depend on place."""

    def __init__(self, side: int, terms: SpriteLoss, width: int, *, key: PRNGKeyArray) -> None:
        super().__init__(side, terms, width, key=key)

    def paste(
        self, slots: Float[Array, "slots slot_width"], rows: Float[Array, " rows"], columns: Float[Array, " columns"]
    ) -> tuple[Float[Array, "slots pixels"], Float[Array, "slots 3"]]:
        def paste_one(slot: Float[Array, " slot_width"]) -> tuple[Array, Array]:
            x, y = slot[-POSITION:] * (self.side - 1) / 2
            without_anchor = slot.at[-POSITION:].set(0)
            logits, colours = SpriteDecoder.paste(self, without_anchor[None], rows - y, columns - x)
            return logits[0], colours[0]

        return jax.vmap(paste_one)(slots)


class SeededSlots(PretrainedAutoencoder):
    """A slot starts from every other cell of the map, and draws near it. Those that draw most are kept."""

    def __init__(self, settings: Pretraining, *, key: PRNGKeyArray, usual_error: float | None = None) -> None:
        assert settings.sprites
        super().__init__(settings, key=key, usual_error=usual_error)
        decoder_key = jax.random.fold_in(key, 3)
        self.decoder = AnchoredDecoder(self.image_shape[0], settings.sprites, settings.slot_width, key=decoder_key)

    def _bind(self, image: UInt8[Array, "side side 3"]) -> list[Binding]:
        """Slot Attention from seeds in place of noise. Each slot ends with its seed's place, as its anchor."""
        cells = self.features(image)
        centres = cell_centres(len(image), self.features.convolution.kernel, self.features.convolution.stride)
        feature_map = cells.reshape(*centres.shape[:2], -1)
        seeds = feature_map[_SEEDED_CELLS].reshape(-1, cells.shape[-1])
        seed_centres = centres[_SEEDED_CELLS].reshape(-1, POSITION)
        anchors = 2 * seed_centres / (len(image) - 1) - 1  # from -1 to 1
        history = self.slot_attention(cells, jax.nn.standardize(seeds), self.earlier_gradient)
        return [binding._replace(slots=binding.slots.at[:, -POSITION:].set(anchors)) for binding in history]

    def __call__(self, image: UInt8[Array, "side side 3"], noise: Float[Array, "slots slot_width"]) -> list[Binding]:
        assert isinstance(self.decoder, SpriteDecoder)
        history = self._bind(image)
        line = jnp.arange(1, len(image), _STRIDE, dtype=float)
        logits, _ = self.decoder.paste(history[-1].slots, line, line)
        drawn_area = jax.nn.sigmoid(logits).sum(1)

        def of_the_largest(by_seed: Float[Array, "seeds slot_width"]) -> Float[Array, "slots slot_width"]:
            _, largest = jax.lax.top_k(drawn_area, self.slot_shape[0])
            return by_seed[largest]

        return jax.tree.map(of_the_largest, history)

    def _scored_slots(self, image: Array, noise: Array, pixels: Pixels) -> Float[Array, "seeds slot_width"]:
        return self._bind(image)[-1].slots

    def objects(
        self, images: ArrayLike, seed: int = 0, by_row: bool = False
    ) -> Float[np.ndarray, "n slots slot_width+2"]:
        """Each slot, with its anchor moved to where the centroid would be."""
        width = self.slot_shape[1]
        slots = super().objects(images, seed, by_row)[..., :width]
        looks, anchors = np.split(slots, [-POSITION], axis=-1)
        return np.concatenate([looks, np.zeros_like(anchors), anchors], axis=-1)


class BestOfDraws(PretrainedAutoencoder):
    """A missed object is a bad reconstruction, so the pretraining loss can choose among draws with no labels."""

    draws: int = eqx.field(static=True)

    def __init__(self, model: SlotAutoencoder, draws: int = DRAWS) -> None:
        for field in fields(model):
            setattr(self, field.name, getattr(model, field.name))
        self.draws = draws

    def noise_shape(self) -> tuple[int, ...]:
        return self.draws, *self.slot_shape

    def __call__(
        self, image: UInt8[Array, "side side 3"], noise: Float[Array, "draws slots slot_width"]
    ) -> list[Binding]:
        histories = jax.vmap(self.slot_attention, (None, 0))(self.features(image), noise)  # one per draw
        line = jnp.arange(1, len(image), _STRIDE, dtype=float)
        colours = image[1::_STRIDE, 1::_STRIDE].reshape(-1, RGB).T / BRIGHTEST
        pixels = Pixels(colours, rows=line, columns=line)
        losses = jax.vmap(lambda slots: self.decoder.loss(slots, pixels, jnp.ones(())))(histories[-1].slots)
        return jax.tree.map(lambda by_draw: by_draw[losses.argmin()], histories)


class BetterSlots(Extension):
    """`draws` is how many tries a scene gets, where the first slots are drawn at random."""

    slots_kind: ClassVar[Kind | None] = "better"
    changes_inputs: ClassVar[bool] = True

    draws: PositiveInt = DRAWS

    def problem(self, host: Host) -> str | None:
        settings = host.settings.pretraining
        if settings and not settings.sprites:
            return "leans on the sprite decoder, so it does not fit slots that are pretrained on your own images"
        if settings and settings.grid:
            seeded = cell_centres(SIDE, settings.kernel, settings.stride)[_SEEDED_CELLS]
            seeds = len(seeded) ** 2
            if settings.slots > seeds:
                return f"starts {seeds} slots on this map, and cannot keep {settings.slots}"
        return needs_encoder(host, "sa")

    def slots(self, model: SlotAutoencoder) -> SlotAutoencoder:
        """Seeded slots draw nothing at random, so they get one try."""
        return model if isinstance(model, SeededSlots) else BestOfDraws(model, self.draws)


def improved(model: SlotAutoencoder) -> SlotAutoencoder:
    """`better_slots` from a pretrained model, with its default options."""
    return BetterSlots().slots(model)
