"""Table 2's disentanglement and completeness (Appendix A.1), as Eastwood and Williams (2018) define them.

The appendix cites them, but its prose swaps the two definitions.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.special import entr

from srpr.checks.errors import SrprError


class DCI(NamedTuple):
    """From 0 to 1: how far each latent serves one factor, and how far each factor lies in one latent."""

    disentanglement: float
    completeness: float


def _concentration(importance: Float[np.ndarray, "rows columns"]) -> float:
    """1 for a row with one entry and 0 for an even one, by its entropy. It is the mean over rows, weighted by mass."""
    mass = importance.sum(1)
    is_used = mass > 0
    entropy = entr(importance[is_used] / mass[is_used, None]).sum(1)
    most_entropy = np.log(importance.shape[1]) or 1  # with one column there is no entropy to scale
    return float(np.average(1 - entropy / most_entropy, weights=mass[is_used]).clip(0, 1))


def dci(importance: ArrayLike) -> DCI:
    """Disentanglement and completeness.

    Args:
        importance: How much each latent (a row) matters to each factor (a column).
    """
    matrix = np.asarray(importance, float)
    if matrix.ndim != 2:
        raise SrprError(f"The importances must have shape (latents, factors), not {matrix.shape}.")
    if not np.isfinite(matrix).all() or (matrix < 0).any() or not matrix.any():
        raise SrprError("The importances must be finite, not negative, and not all zero.")
    return DCI(disentanglement=_concentration(matrix), completeness=_concentration(matrix.T))
