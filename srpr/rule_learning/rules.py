"""From facts and labels to rules in words, each with its probability, or to the finding that there is no rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from srpr.rule_learning.conditions import Decisions
from srpr.rule_learning.decisions import Labels, Search
from srpr.rule_learning.facts import Facts
from srpr.rule_learning.odd_one import OddOne, OddSearch
from srpr.rule_learning.statements import Statement
from srpr.rule_learning.words import name_of, sentence_of

_SEARCHED = 200  # pictures. What does best on so many is then ranked on them all
_LUCK = 0.03  # a rule is kept only if shuffled labels get as short a one less often than this
_SHUFFLES = 500
_SHUFFLED_UP_TO = 64  # examples. With more, a rule must save so many bits that no shuffle is needed
_SURE_BITS = 5  # random labels get a rule that saves so many, beyond their proportions, at most once in 2^5 times
_WEIGHED = 9  # bits. A rule that is longer than the best by more has too little probability to count
_NEARLY = 1 / 3  # of the best rule's probability. The sentence names a rival that has more
_NO_RULE = (
    "No rule was found. Random labels are often fitted as well as these {count} different examples were. "
    "More examples may help, unless the rule needs a concept that the learner lacks."
)


@dataclass(frozen=True, repr=False)
class Rule:
    """A rule that was learned. It prints as a sentence."""

    sentence: str
    terms: tuple[str, ...]  # the name of each statement or number that it reads. There are none if no rule was found
    probability: float  # given the examples, of this rule and of all that answer as it does
    steps: Decisions | OddOne
    error_rate: float  # how often it is expected to be wrong, even if it is the right rule

    def __repr__(self) -> str:
        return self.sentence

    def answers(self, facts: Facts) -> Labels:
        """What the words answer, as numbers into the classes."""
        return self.steps.answers(facts)

    def chances(self, facts: Facts) -> Float[np.ndarray, "n classes"]:
        votes = self.steps.chances(facts)
        return (1 - self.error_rate) * votes + self.error_rate * (1 - votes) / (votes.shape[1] - 1)


@dataclass(frozen=True)
class Found:
    """A search, and its best rules in order. The last is to guess."""

    search: Search | OddSearch
    rules: Sequence[Decisions | OddOne]

    @property
    def bits(self) -> float:
        return min(rule.bits for rule in self.rules)


def learn(facts: Facts, labels: Labels, classes: Sequence[object], max_terms: int = 3) -> list[Rule]:
    """The rule for some scenes whose objects are known, followed by its rivals.

    Args:
        facts: of the scenes, as `facts_of` gives them.
        labels: numbers into the classes, of which at least two occur.
        classes: the names.
        max_terms: how many statements may be joined, for one class.
    """
    rows = searched_rows(labels)
    found = find(facts[rows], labels[rows], max_terms)
    return weigh(
        found if len(rows) == len(labels) else find(facts, labels, max_terms, found.rules), facts, labels, classes
    )


def searched_rows(labels: Labels, pictures_each: int = 1) -> Int[np.ndarray, " some"]:
    """The examples on which everything is tried, with as many of each class as can be."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    turns = np.empty(len(labels), int)
    for label in np.unique(labels):
        turns[shuffled[labels[shuffled] == label]] = np.arange((labels == label).sum())
    return np.sort(np.argsort(turns, kind="stable")[: _SEARCHED // pictures_each])


def find(
    facts: Facts,
    labels: Labels,
    max_terms: int,
    earlier: Sequence[Decisions | OddOne] | None = None,
    most_bits: float = np.inf,
) -> Found:
    """Search every term and each statement of up to so many bits, or only what an earlier search's rules read."""
    only = list(dict.fromkeys(term for rule in earlier for term in rule.terms)) if earlier else None
    search = (OddSearch if "matches" in facts.numbers else Search)(facts, only, most_bits)  # pyright: ignore
    return Found(search, search.rules(labels, max_terms))


def weigh(
    found: Found,
    facts: Facts,
    labels: Labels,
    classes: Sequence[object],
    probes: Facts | None = None,
    notes: Mapping[str, str] = {},
) -> list[Rule]:
    """The likeliest rule, or that none was found, and then the others from the likeliest.

    A rule of b bits has a probability in proportion to 2^-b. Rules that always answer alike count as one.

    Args:
        found: what a search of these examples found.
        facts: of the examples.
        labels: theirs.
        classes: the names.
        probes: more scenes, which show whether rules that agree on the examples always agree.
        notes: what to say after a sentence that holds a word.
    """
    *candidates, guess = found.rules
    alike: dict[bytes, list[Decisions | OddOne]] = {}
    for each in candidates:
        if each.bits < candidates[0].bits + _WEIGHED:
            answers = np.concatenate([each.answers(scenes) for scenes in (facts, probes) if scenes])
            alike.setdefault(answers.tobytes(), []).append(each)
    groups = [*alike.values(), [guess]]
    weights = np.array([sum(2 ** (found.bits - each.bits) for each in group) for group in groups])

    rules = []
    for group, probability in zip(groups, weights / weights.sum(), strict=True):
        steps = min(group, key=lambda each: (not all(isinstance(term, Statement) for term in each.terms), each.bits))
        sentence = sentence_of(steps, classes) if steps.terms else _NO_RULE.format(count=len(labels))
        sentence = " ".join([sentence, *(note for word, note in notes.items() if word in sentence and steps.terms)])
        error_rate = ((steps.answers(facts) != labels).sum() + 1 / 2) / (len(labels) + 1)
        rules.append(Rule(sentence, tuple(map(name_of, steps.terms)), float(probability), steps, float(error_rate)))
    *rules, no_rule = rules
    rules.sort(key=lambda rule: -rule.probability)
    if not (rules and _beats_chance(found, labels)):
        return [no_rule, *rules]
    best, *rivals = rules
    if rivals and rivals[0].probability > _NEARLY * best.probability:
        odds = f"{rivals[0].probability:.0%} against {best.probability:.0%}"
        doubt = f"This is unsure. A rival is nearly as likely ({odds}), and would sometimes answer otherwise:"
        best = replace(best, sentence=f"{best} {doubt} {rivals[0]}")
    return [best, *rivals, no_rule]


def _beats_chance(found: Found, labels: Labels) -> bool:
    if found.rules[-1].bits - found.bits > _SURE_BITS + np.log2(len(labels)):
        return True
    return len(labels) <= _SHUFFLED_UP_TO and found.search.luck(found.rules[0], labels, _SHUFFLES) < _LUCK  # pyright: ignore
