"""Saying terms and rules in plain English."""

import math
import re
from collections.abc import Sequence

from srpr.rule_learning.columns import Readable
from srpr.rule_learning.conditions import Amount, Condition, Decisions, Join, Test
from srpr.rule_learning.matches import COUNTERPARTS, DIFFERENCES, Match
from srpr.rule_learning.measures import COUNT
from srpr.rule_learning.odd_one import Clue, OddOne
from srpr.rule_learning.statement_words import denial_of, plural_of, words_of
from srpr.rule_learning.statements import Statement
from srpr.rule_learning.terms import GROUPS, KINDS, PARTNERS, SINGLES, Count, Reading, Summary

_WEAKER = {2: "half", 4: "a quarter"}


def sentence_of(rule: Decisions | OddOne, classes: Sequence[object]) -> str:
    """A rule as a sentence. Of two classes, it speaks of that which needs the fewer denials."""
    if isinstance(rule, OddOne):
        clues = sorted(rule.clues, key=lambda clue: -clue.weight)
        parts = [_clue(clue, round(clues[0].weight / clue.weight)) for clue in clues]
        return f"The odd one is the panel that {'; and that '.join(parts)}.".replace(",;", ";").replace(",.", ".")
    steps, otherwise = [(step.condition, step.answer) for step in rule.steps], rule.otherwise
    last, answer = steps[-1]
    if _denials(~last) < _denials(last):
        steps[-1], otherwise = (~last, otherwise), answer
    parts = [f'"{classes[answer]}" if {clause_of(condition)}' for condition, answer in steps]
    sentence = f'The answer is {"; failing that, ".join(parts)}; otherwise it is "{classes[otherwise]}".'
    return " ".join([sentence.replace(",;", ";"), *sorted({term.unit.note for term in rule.terms} - {""})])


def clause_of(condition: Condition) -> str:
    """When a condition holds, such as "there is a red object, and there is no triangle"."""
    if isinstance(condition, Test):
        term = condition.term
        clause = words_of(term, condition.amount) if isinstance(term, Statement) else _threshold(condition)
        return denial_of(clause) if condition.denied else clause
    first, second = condition.first, condition.second
    if condition.word == "xor" and _denials(condition) == 1 and isinstance(first, Test):
        plain = [clause_of(~test if test.denied else test) for test in (first, second)]
        return f"either both or neither of these hold: {plain[0]}, and {plain[1]}"
    if condition.word == "xor":
        return f"either {clause_of(first)} or {clause_of(second)}, but not both"
    if isinstance(first, Join) and first.word != condition.word:
        return f"({clause_of(first)}), {condition.word} {clause_of(second)}"
    parts = sorted([first, second], key=lambda part: _denials(part) > 0)
    return f"{clause_of(parts[0])}, {condition.word} {clause_of(parts[1])}"


def name_of(term: Readable | Match) -> str:
    """A term as a noun, such as "the largest object's distance from its nearest neighbour"."""
    if isinstance(term, Statement):
        if term.form == "count":
            return f"the number of {plural_of(term.phrases[0])}"  # pyright: ignore[reportArgumentType]
        return "whether " + re.sub(r" \([^(]*so many.*\)", "", words_of(term, None))
    if isinstance(term, Count):
        return f"the number of {KINDS.get(term.kinds) or _group(term.subject)}".rstrip(",")
    if isinstance(term, Match):
        return _match(term)
    assert isinstance(term, Summary)
    if term.subject in SINGLES:
        return f"{SINGLES[term.subject].words}'s {_reading(term.reading)}".rstrip(",")
    summary = "range" if term.summary == "spread" else term.summary
    return f"the {summary}, over the {_group(term.subject)}, of each one's {_reading(term.reading)}".rstrip(",")


def _denials(condition: Condition) -> float:
    """How many of its tests are denied. An "or" with a denial is harder to read than an "and" with one."""
    denied = sum(test.denied for test in condition.tests)
    return denied + (0.5 if denied and isinstance(condition, Join) and condition.word == "or" else 0)


def _threshold(test: Test) -> str:
    term, limit = test.term, _limit(test.term, test.amount)
    if not isinstance(term, Summary) or term.subject in SINGLES:
        return f"{name_of(term)} is {limit}"
    reading, group = _reading(term.reading), _group(term.subject)
    if term.summary == "mean":
        return f"on average over the {group}, an object's {reading} is {limit}"
    if term.summary == "spread":
        return f"among the {group}, an object's {reading} varies by {limit}"
    one_is_enough = (term.summary == "least") == (test.amount.way == "at most")
    return f"{'some' if one_is_enough else 'every'} object's {reading} is {limit}"


def _limit(term: Readable, amount: Amount) -> str:
    threshold = amount.number + 0  # so that no zero is negative
    is_average = isinstance(term, Summary) and term.summary == "mean" and term.subject not in SINGLES
    if term.unit == COUNT and not is_average:
        threshold = math.floor(threshold) if amount.way == "at most" else math.ceil(threshold)
        if threshold == 0:
            return "0"
    return f"{amount.way} {threshold:g}{term.unit.suffix}"


def _clue(clue: Clue, times_weaker: int) -> str:
    if isinstance(clue.term, Match):
        words = f"matches the others worst, by {name_of(clue.term)}"
    elif clue.way == "apart":
        words = f"differs most from the others in {name_of(clue.term)}"
    elif isinstance(clue.term, Statement) and clue.term.gives == "truth":
        words = f"is the one in which {clause_of(Test(clue.term, Amount(), denied=clue.way == 'least'))}"
    else:
        words = f"is {'highest' if clue.way == 'most' else 'lowest'} in {name_of(clue.term)}"
    return words if times_weaker == 1 else f"{words} (which counts {_WEAKER[times_weaker]} as much)"


def _group(subject: str) -> str:
    return "objects" if subject == "all" else GROUPS[subject][0]


def _reading(reading: Reading) -> str:
    if reading.kind != "pair":
        return reading.measure.words
    partner = PARTNERS[reading.partner]
    extreme = "" if partner.measure else f"{reading.partner} "
    return f"{extreme}{reading.measure.words} {partner.words}"


def _match(match: Match) -> str:
    measure = DIFFERENCES[match.name].words
    if match.subject in SINGLES:
        return f"{SINGLES[match.subject].words}'s {measure} that of another panel"
    among = "" if match.subject == "all" else f", among the {_group(match.subject)}"
    return f"each object's {measure} {COUNTERPARTS[match.counterpart]} in another panel{among}"
