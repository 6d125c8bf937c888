"""The optimiser, which the paper does not name. It is Adam, with gradients clipped to norm 1.

It can also run Adam in the eigenbasis of each weight matrix's gradients, which is SOAP (Vyas et al., 2024). Optax has
no SOAP. Here the rotations wrap its Adam, and the bases are refreshed in NumPy between dispatches, which keeps
eigendecompositions out of the compiled step.
"""

from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

MAX_ROTATED = 2**15  # a larger matrix gets plain Adam: turning it would cost more than its gradient does
_MEMORY = 0.6  # the weight of earlier gradients at each refresh
_MAX_GRADIENT_NORM = 1.0
_SHARED_SIDE = 128  # from this size, the last bits of a plain product would depend on the number of threads

Bases = list[Float[Array, "side side"]]  # one for a weight's rows and one for its columns, or none


class OptimiserState(NamedTuple):
    """`bases` and `covariances` hold two matrices for each rotated weight, and none for the others."""

    adam: optax.ScaleByAdamState
    bases: list[Bases]
    covariances: list[list[Float[Array, "side side"]]]


def _adam(rotate: bool) -> optax.GradientTransformation:
    return optax.scale_by_adam(b1=0.95, b2=0.99) if rotate else optax.scale_by_adam()


def start(weights: list[Array], rotate: bool) -> OptimiserState:
    """The state before any step."""
    bases = []
    covariances = []
    for weight in weights:
        is_rotated = rotate and weight.ndim == 2 and weight.size <= MAX_ROTATED
        sides = weight.shape if is_rotated else ()
        bases.append([np.eye(side, dtype=np.float32) for side in sides])
        covariances.append([np.zeros((side, side), np.float32) for side in sides])
    adam = optax.ScaleByAdamState(
        count=cast(Array, np.zeros((), np.int32)),
        mu=[np.zeros(weight.shape, np.float32) for weight in weights],
        nu=[np.zeros(weight.shape, np.float32) for weight in weights],
    )
    return jax.device_put(OptimiserState(adam, bases, covariances))


def _rotated(gradient: Array, bases: Bases) -> Array:
    if not bases:
        return gradient
    left, right = bases
    if min(gradient.shape) >= _SHARED_SIDE:  # a transpose of its own keeps XLA from splitting each sum among threads
        return jax.lax.optimization_barrier(left.T) @ gradient @ right
    return left.T @ gradient @ right


def _rotated_back(update: Array, bases: Bases) -> Array:
    if not bases:
        return update
    left, right = bases
    return left @ update @ right.T


def step(
    weights: list[Array], gradients: list[Array], state: OptimiserState, rate: Array, decay: Array | None
) -> tuple[list[Array], OptimiserState, list[Array | None]]:
    """One update. It also returns the gradients that `refresh` needs, in the current bases."""
    clipped, _ = optax.clip_by_global_norm(_MAX_GRADIENT_NORM).update(gradients, optax.EmptyState())
    rotated = list(map(_rotated, cast(list[Array], clipped), state.bases))
    updates, adam = _adam(any(state.bases)).update(rotated, state.adam)
    updates = list(map(_rotated_back, cast(list[Array], updates), state.bases))
    mean_squares = cast(list[Array], cast(optax.ScaleByAdamState, adam).nu)
    new_weights = []
    for weight, update, squares in zip(weights, updates, mean_squares, strict=True):
        if decay is not None and weight.ndim == 2:  # only matrices decay, and only those that a gradient has reached
            update = update + jnp.where(squares.max() > 0, decay, 0) * weight
        new_weights.append(weight - rate * update)
    seen = [gradient if bases else None for gradient, bases in zip(rotated, state.bases, strict=True)]
    return new_weights, state._replace(adam=cast(optax.ScaleByAdamState, adam)), seen


def refresh(state: OptimiserState, seen: list[Float[Array, "steps rows columns"] | None]) -> OptimiserState:
    """Move to the eigenbases of the recent gradients, and carry Adam's moments across."""
    first_moments = list(cast(list, state.adam.mu))
    second_moments = list(cast(list, state.adam.nu))
    bases = list(state.bases)
    covariances = list(state.covariances)
    for i, gradients in enumerate(seen):
        if gradients is None:
            continue
        turns = []  # from each old basis to its new one
        diagonals = []  # each covariance, in its new basis
        for axis, old in enumerate(covariances[i], start=1):
            samples = np.moveaxis(np.asarray(gradients), axis, -1).reshape(-1, len(old))
            covariance = _MEMORY * np.asarray(old) + samples.T @ samples
            eigenvalues, turn = np.linalg.eigh(covariance)
            turns.append(turn)
            diagonals.append(np.diag(eigenvalues))
        left, right = turns
        first_moments[i] = left.T @ np.asarray(first_moments[i]) @ right
        second_moments[i] = (left**2).T @ np.asarray(second_moments[i]) @ right**2
        bases[i] = [np.asarray(old) @ turn for old, turn in zip(bases[i], turns, strict=True)]
        covariances[i] = diagonals
    adam = state.adam._replace(mu=first_moments, nu=second_moments)
    return jax.device_put(OptimiserState(adam, bases, covariances))
