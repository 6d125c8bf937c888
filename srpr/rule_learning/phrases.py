"""Nouns and relations, which are the parts of a statement. Each costs some bits, and the plainest cost the fewest."""

from dataclasses import dataclass, field, replace
from itertools import combinations, product

import numpy as np
from jaxtyping import Bool

from srpr.rule_learning.facts import Facts, OfPairs, foremost

HALVES = ("side", "height")
_MAIN = ("colour", "shape")
_FINER = {"shade": "colour", "oriented shape": "shape"}  # attributes that are stricter forms of others
# The bits that a phrase costs, before those of each slot are shifted so that their probabilities sum to 1.
_ATTRIBUTE_BITS = {"colour": 0.7, "shape": 0.7, "size": 2.3, "shade": 2, "side": 4.5, "height": 4.5}
_OTHER_ATTRIBUTE_BITS = 2
_NOT_BITS = 2.7
_RANK_BITS = {"largest": 3, "smallest": 3.2, "middle": 4.5, "outermost": 4.5, "widest": 5, "narrowest": 5.2}
_OTHER_RANK_BITS = 4
_LINK_BITS = {"is left of": 1.5, "is above": 1.5, "is right of": 1.7, "is below": 1.7, "is smaller than": 2.2}
_LINK_BITS |= dict.fromkeys(["is in the same row as", "is in the same column as", "is the nearest to"], 3)
_LINK_BITS |= dict.fromkeys(["is straight above", "is the farthest from"], 4)
_OTHER_LINK_BITS = 1.3  # such as "touches", which catches the eye wherever it holds
_LIKENESS_BITS = {"colour": 1, "shape": 1, "shade": 2, "oriented shape": 2}
_DIFFERENT_BITS = 0.7
_NAMELESS_BITS = 2  # where no shape recurs, two objects are sooner called identical than said to share a shape
_TELLING = 0.95  # a stricter likeness adds nothing, if it holds for this share of the pairs that have the looser
_TIES = 0.25  # the share of scenes in which several objects may earn a superlative


@dataclass(frozen=True)
class Property:
    """That an object's word for an attribute is this one, or is not."""

    attribute: str
    word: str
    wanted: bool = True


@dataclass(frozen=True)
class Noun:
    """The objects that have some properties, or the one among them that earns a superlative."""

    properties: tuple[Property, ...] = ()
    rank: str = ""
    bits: float = field(default=0, compare=False)

    def of(self, facts: Facts) -> Bool[np.ndarray, "n k"]:
        chosen = facts.present
        for each in self.properties:
            chosen = chosen & ((facts.kinds[each.attribute] == each.word) == each.wanted)
        return foremost(facts.ranks[self.rank], chosen) if self.rank else chosen


@dataclass(frozen=True)
class Relation:
    """The pairs of objects that a verb links, and that are the same in some attributes and differ in others."""

    link: str = ""
    same: tuple[str, ...] = ()
    different: tuple[str, ...] = ()
    bits: float = field(default=0, compare=False)

    def of(self, facts: Facts) -> OfPairs:
        tests = [facts.same[name] for name in self.same] + [~facts.same[name] for name in self.different]
        return np.all([facts.pairs, *tests, *([facts.links[self.link]] if self.link else [])], axis=0)

    def __and__(self, other: "Relation") -> "Relation":
        return Relation(self.link, self.same + other.same, self.different + other.different, self.bits + other.bits)


Phrase = Noun | Relation


def phrases_of(facts: Facts) -> dict[str, list[Phrase]]:
    """What may fill each kind of slot in a statement about these scenes, from the plainest."""
    nouns = _nouns(facts)
    likenesses = _likenesses(facts)
    links = [Relation(link, bits=_LINK_BITS.get(link, _OTHER_LINK_BITS)) for link in facts.links]
    main = [each for each in likenesses if set(each.same + each.different) <= set(_MAIN)]
    alike = [each for each in likenesses if not each.different]
    slots = {
        "noun": nouns,
        "sort": [noun for noun in nouns if not noun.rank],
        "property": [noun for noun in nouns if noun.properties and not noun.rank and noun.properties[-1].wanted],
        "relation": links + likenesses + [link & replace(each, bits=each.bits + 2) for link in links for each in main],
        "simple relation": links + likenesses,
        "likeness": likenesses,
        "sameness": alike,
        "attribute": [each for each in alike if len(each.same) == 1],
        "proviso": [Relation(), *(replace(each, bits=each.bits + 1) for each in main)],
    }
    return {
        slot: _as_code([each for each in phrases if each == Noun() or each.of(facts).any()])
        for slot, phrases in slots.items()
    }


def _as_code(phrases: list) -> list[Phrase]:
    shift = np.log2(sum(2**-each.bits for each in phrases) or 1)
    return sorted((replace(each, bits=each.bits + shift) for each in phrases), key=lambda each: each.bits)


def _nouns(facts: Facts) -> list[Noun]:
    """An object, with up to two properties of which one may be denied, or with a superlative."""
    plain, denied = [], []
    for attribute, words in facts.kinds.items():
        used = np.unique(words[facts.present]).tolist()
        named = [word for word in used if word] if len(used) > 1 else []
        for word in named:
            bits = _ATTRIBUTE_BITS.get(attribute, _OTHER_ATTRIBUTE_BITS) + np.log2(len(named))
            plain.append(Noun((Property(attribute, word),), bits=bits))
            if len(used) > 2 or "" in used:  # of two words, each already denies the other
                denied.append(Noun((Property(attribute, word, wanted=False),), bits=bits + _NOT_BITS))
    double = [
        Noun(first.properties + second.properties, bits=first.bits + second.bits)
        for first, second in [*combinations(plain, 2), *product(plain, denied)]
        if _are_independent(first.properties[0].attribute, second.properties[0].attribute)
    ]
    single = [Noun(), *plain]
    ranked = [
        Noun(noun.properties, rank, noun.bits + _RANK_BITS.get(rank, _OTHER_RANK_BITS) + len(noun.properties))
        for rank, noun in product(facts.ranks, single)
        if all(each.attribute in _MAIN for each in noun.properties)
    ]
    return single + denied + double + [noun for noun in ranked if _seldom_ties(noun, facts)]


def _seldom_ties(noun: Noun, facts: Facts) -> bool:
    """One speaks of "the largest" only where there usually is just one. Two objects are the outermost."""
    return bool((noun.of(facts).sum(1) > (2 if noun.rank == "outermost" else 1)).mean() <= _TIES)


def _likenesses(facts: Facts) -> list[Relation]:
    """That two objects are the same, or differ, in one attribute or in two."""
    single = {}
    for attribute, same in facts.same.items():
        bits = _LIKENESS_BITS.get(attribute, _OTHER_ATTRIBUTE_BITS + 0.5)
        if attribute.endswith("shape") and "shape" in facts.kinds and not (facts.kinds["shape"] != "").any():
            bits += _NAMELESS_BITS
        among = facts.pairs & facts.same.get(_FINER.get(attribute, ""), True)
        if (same & among).sum() < (_TELLING if attribute in _FINER else 1) * among.sum():
            differ = Relation(different=(attribute,), bits=bits + _DIFFERENT_BITS)
            single[attribute] = [Relation(same=(attribute,), bits=bits), differ]
    names = sorted(single, key=lambda name: not name.endswith("shape"))  # as in "the same shape and colour"
    pairs = [pair for pair in combinations(names, 2) if _are_independent(*pair)]
    double = [first & second for one, other in pairs for first, second in product(single[one], single[other])]
    return [each for name in names for each in single[name]] + double


def _are_independent(attribute: str, other: str) -> bool:
    return _FINER.get(attribute, attribute) != _FINER.get(other, other)
