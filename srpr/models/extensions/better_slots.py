"""`better_slots`: two ways to start Slot Attention so that it misses fewer objects. Neither sees a label."""

from dataclasses import fields

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.convolution import cell_centres
from srpr.models.decoders import Pixels, SpriteDecoder
from srpr.models.slot_attention import SLOTS, WIDTH, Binding
from srpr.settings import Pretraining
from srpr.settings.schema import SpriteLoss

DRAWS = 4
_STRIDE = 3  # the draws are compared on one row and one column in this many


class AnchoredDecoder(SpriteDecoder):
    """A slot's last two numbers are its anchor, which its sprite is placed from. The rest cannot depend on place."""

    def __init__(self, side: int, terms: SpriteLoss, *, key: PRNGKeyArray) -> None:
        super().__init__(side, terms, key=key)

    def paste(
        self, slots: Float[Array, "slots width"], rows: Float[Array, " rows"], columns: Float[Array, " columns"]
    ) -> tuple[Float[Array, "slots pixels"], Float[Array, "slots 3"]]:
        def one(slot: Float[Array, " width"]) -> tuple[Array, Array]:
            x, y = slot[-2:] * (self.side - 1) / 2
            logits, colours = SpriteDecoder.paste(self, slot.at[-2:].set(0)[None], rows - y, columns - x)
            return logits[0], colours[0]

        return jax.vmap(one)(slots)


class SeededSlots(SlotAutoencoder):
    """A slot starts from every other cell of the map, and draws near it. The six that draw most are kept."""

    def __init__(self, settings: Pretraining, *, key: PRNGKeyArray) -> None:
        assert settings.sprites
        super().__init__(settings, key=key)
        self.decoder = AnchoredDecoder(self.decoder.side, settings.sprites, key=jax.random.fold_in(key, 3))

    def _bind(self, image: UInt8[Array, "side side 3"]) -> list[Binding]:
        cells, centres = self.features(image), cell_centres(len(image))
        seeds = cells.reshape(*centres.shape[:2], WIDTH)[::2, ::2].reshape(-1, WIDTH)
        anchors = 2 * centres[::2, ::2].reshape(-1, 2) / (len(image) - 1) - 1
        history = self.slot_attention(cells, jax.nn.standardize(seeds), self.earlier_gradient)
        return [binding._replace(slots=binding.slots.at[:, -2:].set(anchors)) for binding in history]

    def __call__(self, image: UInt8[Array, "side side 3"], noise: Float[Array, "slots width"]) -> list[Binding]:
        assert isinstance(self.decoder, SpriteDecoder)
        history, line = self._bind(image), jnp.arange(1, len(image), _STRIDE, dtype=float)
        drawn = jax.nn.sigmoid(self.decoder.paste(history[-1].slots, line, line)[0]).sum(1)
        return jax.tree.map(lambda part: part[jax.lax.top_k(drawn, SLOTS)[1]], history)

    def _scored_slots(self, image: Array, noise: Array, pixels: Pixels) -> Float[Array, "seeds width"]:
        return self._bind(image)[-1].slots

    def objects(self, images: UInt8[np.ndarray, "n side side 3"], seed: int = 0) -> Float[np.ndarray, "n 6 34"]:
        """Each slot, with its anchor moved to where the centroid would be."""
        return np.insert(super().objects(images, seed)[..., :WIDTH], [WIDTH - 2] * 2, 0, axis=-1)


class BestOfDraws(SlotAutoencoder):
    """A missed object is a bad reconstruction, so the pretraining loss can choose among draws with no labels."""

    def __init__(self, model: SlotAutoencoder) -> None:
        for field in fields(model):
            setattr(self, field.name, getattr(model, field.name))

    def first_noise(self, n: int, seed: int) -> Float[np.ndarray, "n draws slots width"]:
        return np.random.default_rng(seed).standard_normal((n, DRAWS, SLOTS, WIDTH), np.float32)

    def __call__(self, image: UInt8[Array, "side side 3"], noise: Float[Array, "draws slots width"]) -> list[Binding]:
        histories = jax.vmap(self.slot_attention, (None, 0))(self.features(image), noise)
        line = jnp.arange(1, len(image), _STRIDE, dtype=float)
        pixels = Pixels(image[1::_STRIDE, 1::_STRIDE].reshape(-1, 3).T / 255, line, line)
        losses = jax.vmap(lambda slots: self.decoder.loss(slots, pixels, jnp.ones(())))(histories[-1].slots)
        return jax.tree.map(lambda part: part[losses.argmin()], histories)


def improved(model: SlotAutoencoder) -> SlotAutoencoder:
    """`better_slots` from a pretrained model. Seeded slots draw nothing at random, so one try is all."""
    return model if isinstance(model, SeededSlots) else BestOfDraws(model)
