"""CoRelNet (Kerg et al., 2022): the softmax of the objects' inner products, and nothing else."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from srpr.beyond.reasoners.objects import ContextNorm, Objects
from srpr.core.padding import NEVER, Mask
from srpr.core.priors import Training


class CoRelNet(eqx.Module):
    """softmax(z zᵀ), flattened, where z is the context-normalised looks. It depends on the order of the objects.

    Args:
        features: The width of an object. Its last two features are its place, which CoRelNet does not read.
    """

    norm: ContextNorm

    def __init__(self, features: int) -> None:
        self.norm = ContextNorm(features - 2)

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None, *, mask: Mask = None
    ) -> Float[Array, " objects*objects"]:
        scene = Objects.of(objects, mask)
        z = self.norm(scene.looks, scene)
        similarity = jax.nn.softmax(jnp.where(scene.present, z @ z.T, NEVER))
        return (scene.present[:, None] * similarity).ravel()
