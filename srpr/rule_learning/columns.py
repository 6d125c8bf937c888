"""All that a search may read of some scenes, as columns: every statement that is not too long, and every term."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from jaxtyping import Float, Int, Shaped

from srpr.rule_learning.facts import Facts
from srpr.rule_learning.phrases import Noun, Phrase, phrases_of
from srpr.rule_learning.statements import FORMS, Statement
from srpr.rule_learning.terms import TERMS, Term

_PLAINEST = 24  # phrases of a slot. The others are elaborate
_IN_LONG_FORMS = 88  # phrases of a slot that a form of three slots tries
_MOST_BITS = {"truth": 25, "count": 19, "length": 18}
_UNIVERSAL = ("every some", "some every", "every every")
_FITS = ("line", "between", "hub", "mirror", "lake")  # forms whose length is how far the objects miss a pattern
_LOOSEST = 12  # percent of the picture. Objects that miss a pattern by more do not have it
_TERM_BITS = np.array([term.bits for term in TERMS])
_TERM_GRAINS = np.array([term.unit.grain for term in TERMS])

_SIMPLEST = Statement("count", (Noun(),))

Readable = Statement | Term


@dataclass(frozen=True)
class Block:
    """The statements of one form with some phrases. Few are ever wanted, so each is made only when it is asked for."""

    form: str
    slots: tuple[Sequence[Phrase], ...]

    def __getitem__(self, number: int) -> Statement:
        picks = np.unravel_index(number, [len(slot) for slot in self.slots])
        return Statement(self.form, tuple(slot[int(pick)] for slot, pick in zip(self.slots, picks, strict=True)))


@dataclass(frozen=True)
class Columns:
    """The values of those statements and terms that vary over some scenes."""

    values: Float[np.ndarray, "columns n"]
    bits: Float[np.ndarray, " columns"]
    grains: Float[np.ndarray, " columns"]
    gives: Shaped[np.ndarray, " columns"]  # the first letter of "truth", "count", "length" or "measure"
    sources: Int[np.ndarray, "columns 2"]  # the number of its block, and its number there
    blocks: Sequence[Block | Sequence[Readable]]

    def __getitem__(self, column: int) -> Readable:
        block, number = self.sources[column]
        return self.blocks[block][number]


def columns_of(
    facts: Facts, only: Sequence[Readable] | None = None, forms: Iterable[str] = FORMS, most_bits: float = np.inf
) -> Columns:
    """Read some scenes.

    Args:
        facts: of the scenes.
        only: what to read, if not everything.
        forms: of the statements.
        most_bits: the most that a statement may cost.
    """
    listed = (
        ([each], each.values(facts)[:, None], np.array([each.bits]), each.unit.grain)
        for each in [*(only or ()), _SIMPLEST]
    )
    blocks, parts = [], []
    for block, values, bits, grains in _everything(facts, forms, most_bits) if only is None else listed:
        wanted = np.flatnonzero(np.isfinite(bits))
        values = values.take(wanted, axis=1)
        is_missing = values != values
        varies = (np.fmax.reduce(values) > np.fmin.reduce(values)) | (is_missing.any(0) & ~is_missing.all(0))
        kept = wanted[varies]
        gives = np.full(len(kept), block[0].gives[0])
        sources = np.stack([np.full_like(kept, len(blocks)), kept], axis=1)
        parts.append((values.T[varies], bits[kept], np.broadcast_to(grains, bits.shape)[kept], gives, sources))
        blocks.append(block)
    values, *others = zip(*parts, strict=True)
    return Columns(np.concatenate(values, dtype=np.float32), *map(np.concatenate, others), blocks=blocks)


def _everything(facts: Facts, forms: Iterable[str], most_bits: float) -> Iterator[tuple]:
    """Each block, with its values, its bits and its grains. What is too long to try has infinite bits."""
    phrases = phrases_of(facts)
    for name in forms:
        form = FORMS[name]
        end = _IN_LONG_FORMS if len(form.slots) == 3 else None
        tiers = [(phrases[slot][:_PLAINEST], phrases[slot][_PLAINEST:end]) for slot in form.slots]
        for are_elaborate in product((0, 1), repeat=len(tiers)):
            slots = tuple(tier[is_elaborate] for tier, is_elaborate in zip(tiers, are_elaborate, strict=True))
            if sum(are_elaborate) > form.elaborate or not all(slots):
                continue
            bits = form.costs(slots).ravel()
            bits[bits > min(most_bits, _MOST_BITS[form.gives])] = np.inf
            if np.isfinite(bits).any():
                block, values = Block(name, slots), form.values(facts, slots).reshape(len(facts), -1)
                if name in _UNIVERSAL:  # "every" must be true of something, and not only for want of objects
                    is_met = FORMS["some some"].values(facts, slots).reshape(values.shape)
                    bits[(values & is_met).sum(0) < 2] = np.inf
                yield block, np.minimum(values, _LOOSEST) if name in _FITS else values, bits, block[0].unit.grain
    if "terms" in facts.numbers:
        yield TERMS, facts.numbers["terms"], _TERM_BITS, _TERM_GRAINS
