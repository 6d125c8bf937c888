"""The order in which extensions wrap an encoder and a reasoner."""

from collections.abc import Callable

import jax
from jaxtyping import Array, PRNGKeyArray

from srpr.models.extensions.null_slot import WithNullSlot
from srpr.models.extensions.relation_mask import RelationMask
from srpr.models.extensions.truth_values import TRUTH_VALUES, TruthValues
from srpr.models.extensions.views import EachView, Move, ViewEncoder, each_line, each_turn
from srpr.models.slot_attention import WIDTH
from srpr.settings import Stage1

Part = Callable[..., Array]
_MOVES: dict[str, Move] = {"spatial_bias": each_line, "recursion": each_turn}


def moves(settings: Stage1) -> tuple[Move, ...]:
    """What makes this model's views. With none, it sees the scene as it is."""
    return tuple(move for name, move in _MOVES.items() if name in settings.extensions)


def extend_encoder(settings: Stage1, encoder: Part) -> Part:
    """`encoder`, with what the settings add to it."""
    encoder = WithNullSlot(encoder) if "null_slot" in settings.extensions else encoder
    return ViewEncoder(encoder, moves(settings), WIDTH * (settings.encoder == "sa")) if moves(settings) else encoder


def extend_reasoner(settings: Stage1, reasoner: Part, width: int, views: int, key: PRNGKeyArray) -> tuple[Part, int]:
    """`reasoner`, with what the settings add to it, and the width of its output then."""
    if "relation_mask" in settings.extensions:
        reasoner = RelationMask(reasoner, width)
    if "truth_values" in settings.extensions:
        reasoner, width = TruthValues(reasoner, width, key=jax.random.fold_in(key, 1)), TRUTH_VALUES
    return (EachView(reasoner), views * width) if moves(settings) else (reasoner, width)
