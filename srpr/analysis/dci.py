"""Disentanglement and completeness (Eastwood and Williams, 2018)."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.special import entr

from srpr.errors import SrprError


class DCI(NamedTuple):
    """From 0 to 1: how far each latent serves one factor, and how far each factor lies in one latent."""

    disentanglement: float
    completeness: float


def _concentration(importance: Float[np.ndarray, "rows columns"]) -> float:
    """1 − each row's entropy, in the base of its length, weighted by the row's mass."""
    mass = importance.sum(1)
    entropy = entr(importance[mass > 0] / mass[mass > 0, None]).sum(1) / (np.log(importance.shape[1]) or 1)
    return float(np.average(1 - entropy, weights=mass[mass > 0]).clip(0, 1))


def dci(importance: ArrayLike) -> DCI:
    """Both measures, from a matrix of how much each latent (a row) matters to each factor (a column)."""
    matrix = np.asarray(importance, float)
    if matrix.ndim != 2:
        raise SrprError(f"The importances must have shape (latents, factors), not {matrix.shape}.")
    if not np.isfinite(matrix).all() or (matrix < 0).any() or not matrix.any():
        raise SrprError("The importances must be finite, not negative, and not all zero.")
    return DCI(_concentration(matrix), _concentration(matrix.T))
