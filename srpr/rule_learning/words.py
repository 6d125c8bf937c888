"""Saying terms and rules in plain English."""

import math
from collections.abc import Sequence

from srpr.rule_learning.decisions import Condition, Decisions
from srpr.rule_learning.matches import COUNTERPARTS, DIFFERENCES, Match
from srpr.rule_learning.measures import COUNT
from srpr.rule_learning.odd_one import Clue, OddOne
from srpr.rule_learning.terms import GROUPS, KINDS, PARTNERS, SINGLES, SORTS, TERMS, Count, Reading, Summary

_WEAKER = {2: "half", 4: "a quarter"}


def name_of(term: Count | Summary | Match) -> str:
    """A term as a noun, such as "the largest object's distance from its nearest neighbour"."""
    if isinstance(term, Count):
        return f"the {'share' if term.share else 'number'} of {KINDS.get(term.kinds) or _group(term.subject)}"
    if isinstance(term, Match):
        return _match(term)
    if term.subject in SINGLES:
        return f"{SINGLES[term.subject].words}'s {_reading(term.reading)}"
    summary = "range" if term.summary == "spread" else term.summary
    return f"the {summary}, over the {_group(term.subject)}, of each one's {_reading(term.reading)}"


def sentence_of(rule: Decisions | OddOne, classes: Sequence[object], by_colour: bool) -> str:
    """A rule as a sentence, followed by whatever else one needs to apply it."""
    if isinstance(rule, OddOne):
        clues = sorted(rule.clues, key=lambda clue: -abs(clue.weight))
        parts = [_clue(clue, round(abs(clues[0].weight / clue.weight))) for clue in clues]
        sentence = f"The odd one is the panel that {'; and that '.join(parts)}."
    else:
        parts = [f'"{classes[condition.answer]}" if {clause_of(condition)}' for condition in rule.conditions]
        sentence = f'The answer is {"; failing that, ".join(parts)}; otherwise it is "{classes[rule.otherwise]}".'
    notes = sorted({term.unit.note for term in rule.terms} - {""}) if isinstance(rule, Decisions) else []
    if by_colour:
        notes.append("Each patch of one colour counts as an object.")
    return " ".join([sentence.replace(",;", ";").replace(",.", "."), *notes])


def clause_of(condition: Condition) -> str:
    """When a condition holds, such as "some object's least gap to any other is at most 5% of the picture"."""
    term = TERMS[condition.column]
    limit = _limit(condition)
    if isinstance(term, Count):
        plainer = {"0": "there are no", "at least 1": "there are"}.get(limit)
        return f"{plainer} {_group(term.subject)}" if plainer else f"{name_of(term)} is {limit}"
    reading = _reading(term.reading)
    if term.subject in SINGLES:
        return f"{name_of(term)} is {limit}"
    if term.summary == "mean":
        return f"on average over the {_group(term.subject)}, an object's {reading} is {limit}"
    if term.summary == "spread":
        return f"among the {_group(term.subject)}, an object's {reading} varies by {limit}"
    one_is_enough = (term.summary == "least") == condition.at_most
    which = _group(term.subject).removesuffix("s")
    if one_is_enough:
        return f"some {which}'s {reading} is {limit}"
    clause = f"every {which}'s {reading} is {limit}"
    return clause if term.subject == "all" else f"there are {which}s, and {clause}"


def _limit(condition: Condition) -> str:
    term = TERMS[condition.column]
    threshold = condition.threshold + 0  # so that no zero is negative
    is_average = isinstance(term, Summary) and term.summary == "mean" and term.subject not in SINGLES
    if term.unit is COUNT and not is_average:
        threshold = math.floor(threshold) if condition.at_most else math.ceil(threshold)
        if threshold == 0:
            return "0"
    return f"{'at most' if condition.at_most else 'at least'} {threshold:g}{term.unit.suffix}"


def _clue(clue: Clue, times_weaker: int) -> str:
    if isinstance(clue.term, Match):
        words = f"matches the others worst, by {name_of(clue.term)}"
    elif clue.way == "apart":
        words = f"differs most from the others in {name_of(clue.term)}"
    else:
        words = f"is {'highest' if clue.way == 'most' else 'lowest'} in {name_of(clue.term)}"
    return words if times_weaker == 1 else f"{words} (which counts {_WEAKER[times_weaker]} as much)"


def _group(subject: str) -> str:
    return "objects" if subject == "all" else (GROUPS | SORTS)[subject][0]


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
