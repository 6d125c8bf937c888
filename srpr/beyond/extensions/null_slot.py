"""`null_slot`: an object of all zeros (the paper's Appendix B.1)."""

from collections.abc import Callable
from typing import ClassVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped

from srpr.beyond.extensions.base import Extension, Host, Module


class WithNullSlot(eqx.Module):
    """A head that compares an object with the null slot reports that object's own features."""

    encoder: Callable[..., Float[Array, "objects features"]]

    def __call__(self, scene: Shaped[Array, "*scene"]) -> Float[Array, "objects+1 features"]:
        objects = self.encoder(scene)
        return jnp.concatenate([objects, jnp.zeros_like(objects[:1])])


class NullSlot(Extension):
    """It has no options."""

    depth: ClassVar[int] = -3

    def encoder(self, encoder: Module, host: Host) -> Module:
        return WithNullSlot(encoder)
