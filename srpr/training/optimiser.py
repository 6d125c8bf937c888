"""Adam, optionally run in the eigenbasis of each weight matrix's gradients (SOAP: Vyas et al., 2024).

Optax has no SOAP. Here the rotations wrap its Adam, and the bases are refreshed in NumPy between dispatches,
which keeps eigendecompositions out of the compiled step.
"""

from typing import NamedTuple, cast

import jax
import numpy as np
import optax
from jaxtyping import Array, Float

MAX_ROTATED = 2**15  # a larger matrix gets plain Adam: turning it would cost more than its gradient does
_MEMORY = 0.6  # the weight of earlier gradients at each refresh


class OptimiserState(NamedTuple):
    """`bases` and `covariances` hold two matrices for each rotated weight, and none for the others."""

    adam: optax.ScaleByAdamState
    bases: list[list[Float[Array, "side side"]]]
    covariances: list[list[Float[Array, "side side"]]]


def _adam(rotate: bool) -> optax.GradientTransformation:
    return optax.scale_by_adam(0.95, 0.99) if rotate else optax.scale_by_adam()


def start(weights: list[Array], rotate: bool) -> OptimiserState:
    """The state before any step."""
    sides = [w.shape if rotate and w.ndim == 2 and w.size <= MAX_ROTATED else () for w in weights]
    first, second = ([np.zeros(w.shape, np.float32) for w in weights] for _ in range(2))
    state = OptimiserState(
        optax.ScaleByAdamState(cast(Array, np.zeros((), np.int32)), first, second),
        [[cast(Array, np.eye(side, dtype=np.float32)) for side in shape] for shape in sides],
        [[cast(Array, np.zeros((side, side), np.float32)) for side in shape] for shape in sides],
    )
    return jax.device_put(state)


def step(
    weights: list[Array], gradients: list[Array], state: OptimiserState, rate: Array, decay: Array
) -> tuple[list[Array], OptimiserState, list[Array | None]]:
    """One update. Also returns the gradients that `refresh` needs, in the current bases."""
    gradients = cast(list[Array], optax.clip_by_global_norm(1.0).update(gradients, optax.EmptyState())[0])
    turned = [q[0].T @ g @ q[1] if q else g for g, q in zip(gradients, state.bases, strict=True)]
    updates, adam = _adam(any(state.bases)).update(turned, state.adam)
    updates = [q[0] @ u @ q[1].T if q else u for u, q in zip(cast(list[Array], updates), state.bases, strict=True)]
    weights = [w - rate * (u + decay * w if w.ndim == 2 else u) for w, u in zip(weights, updates, strict=True)]
    seen = [g if q else None for g, q in zip(turned, state.bases, strict=True)]
    return weights, state._replace(adam=cast(optax.ScaleByAdamState, adam)), seen


def refresh(state: OptimiserState, seen: list[Float[Array, "steps rows columns"] | None]) -> OptimiserState:
    """Move to the eigenbases of the recent gradients, and carry Adam's moments across."""
    first, second = list(cast(list, state.adam.mu)), list(cast(list, state.adam.nu))
    bases, covariances = list(state.bases), list(state.covariances)
    for i, gradients in enumerate(seen):
        if gradients is None:
            continue
        turns, spectra = [], []
        for axis, old in enumerate(covariances[i], start=1):
            rows = np.moveaxis(np.asarray(gradients), axis, -1).reshape(-1, len(old))
            values, turn = np.linalg.eigh(_MEMORY * np.asarray(old) + rows.T @ rows)
            turns.append(turn)
            spectra.append(np.diag(values))
        left, right = turns
        first[i] = left.T @ np.asarray(first[i]) @ right
        second[i] = (left**2).T @ np.asarray(second[i]) @ right**2
        bases[i], covariances[i] = [np.asarray(old) @ turn for old, turn in zip(bases[i], turns, strict=True)], spectra
    return jax.device_put(OptimiserState(state.adam._replace(mu=first, nu=second), bases, covariances))
