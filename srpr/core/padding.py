"""Padding, which lets one batch hold scenes with different numbers of objects.

A mask is true on a scene's real rows, and false on the rows that only fill it up. The paper does not mask the empty
slots of its Appendix D, and neither do srpr's runs.
"""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from srpr.checks.errors import SrprError

NEVER = -1e9  # a score that no attention rule attends to

Mask = Bool[Array, " objects"] | None


def masked(rows: Float[Array, "objects width"], mask: Mask, fill: float = 0) -> Float[Array, "objects width"]:
    """The rows, with `fill` in place of the padding, whatever that held."""
    if mask is None:
        return rows
    if jnp.shape(mask) != rows.shape[:1]:
        raise SrprError(f"A mask says of each of the {len(rows)} rows whether it is real. Not shape {jnp.shape(mask)}.")
    return jnp.where(jnp.asarray(mask)[:, None], rows, fill)


def count(rows: Float[Array, "objects width"], mask: Mask) -> Array | int:
    """How many rows are real, but at least 1, so that it can be divided by."""
    return len(rows) if mask is None else jnp.maximum(1, jnp.count_nonzero(jnp.asarray(mask)))


def passed_on(mask: Mask) -> dict[str, Array]:
    """The keyword for a wrapped reasoner. One that takes no mask still serves where there is no padding."""
    return {} if mask is None else {"mask": mask}
