"""Drawing the objects that decided an answer."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from jaxtyping import Bool, UInt8
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from srpr.plots.style import panels, plain_text
from srpr.rule_learning.columns import Readable
from srpr.rule_learning.conditions import Decisions, Test
from srpr.rule_learning.facts import Facts
from srpr.rule_learning.matches import Match
from srpr.rule_learning.measures import PAIRS, Measured
from srpr.rule_learning.objects import Picture, without_frame
from srpr.rule_learning.odd_one import OddOne
from srpr.rule_learning.phrases import Noun, Relation
from srpr.rule_learning.statements import Statement
from srpr.rule_learning.terms import PARTNERS, READINGS, Summary, partners_of, readings_of, subjects_of
from srpr.rule_learning.words import clause_of, name_of

_MARK = "#D55E00"
_ARROW = {"arrowstyle": "->", "color": _MARK, "linewidth": 1.5}
_KEY = "Dots are the objects, and the shaded ones decided.\nAn arrow leads to a partner."

Marks = tuple[Bool[np.ndarray, " k"], Bool[np.ndarray, "k k"]]  # the objects to shade, and the arrows


def draw(
    pictures: UInt8[np.ndarray, "panels height width 3"],
    scenes: Sequence[Measured],
    facts: Facts,
    rule: Decisions | OddOne,
    classes: Sequence[object],
) -> Figure:
    """One picture or the panels of one problem, with what a rule reads there."""
    answer = int(rule.answers(facts)[0])
    if not rule.terms:
        figure, axes = panels(1, len(pictures), (1.2 + 2.6 * len(pictures), 3.4))
        for axis, picture, scene in zip(axes[0], pictures, scenes, strict=True):
            count = len(scene.objects)
            _show(axis, picture, scene, (np.ones(count, bool), np.zeros((count, count), bool)))
        figure.suptitle("No rule was found. These are the objects", fontsize=10)
        return figure
    if isinstance(rule, OddOne):
        figure = _draw_panels(pictures, scenes, facts, rule, answer)
        figure.suptitle(f"The odd one is panel {answer}, counting from 0")
    else:
        last = next((place for place, step in enumerate(rule.steps) if step.answer == answer), len(rule.steps))
        tests = [test for step in rule.steps[: last + 1] for test in step.condition.tests]
        figure = _draw_tests(pictures[0], scenes[0], facts, tests)
        figure.suptitle(plain_text(f'The answer is "{classes[answer]}"'))
    figure.supxlabel(_KEY, fontsize=7, color="0.4")
    return figure


def _draw_tests(picture: Picture, scene: Measured, facts: Facts, tests: list[Test]) -> Figure:
    figure, axes = panels(1, len(tests), (1.2 + 3.2 * len(tests), 4.4))
    for axis, test in zip(axes[0], (~test if test.denied else test for test in tests), strict=True):
        _show(axis, picture, scene, _marks(test.term, scene, facts))
        axis.set_title(plain_text(fill(f"Is it true that {clause_of(test)}?", 46)), fontsize=9, loc="center")
        number = "" if test.term.gives == "truth" else f" The number is: {_value(test.term, facts)}"
        axis.set_xlabel(f"{'Yes' if test.degrees(facts)[0] > 0.5 else 'No'}.{number}")
    return figure


def _draw_panels(pictures: np.ndarray, scenes: Sequence[Measured], facts: Facts, rule: OddOne, odd: int) -> Figure:
    figure, axes = panels(len(rule.terms), len(scenes), (2.3 * len(scenes), 0.7 + 2.9 * len(rule.terms)))
    for row, term in zip(axes, rule.terms, strict=True):
        for number, (axis, picture, scene) in enumerate(zip(row, pictures, scenes, strict=True)):
            own = facts[number : number + 1]
            _show(axis, picture, scene, _marks(term, scene, own))
            axis.set_xlabel(f"panel {number}: {_value(term, own)}", fontsize=8)
        row[odd].spines[:].set(color=_MARK, linewidth=3)
        row[0].set_title("\n\n", fontsize=9)  # room for the term's name, which runs across the whole row
        name = plain_text(fill(name_of(term), 32 * len(scenes)))
        row[0].text(0, 1.1, name, transform=row[0].transAxes, fontsize=9, in_layout=False)
    return figure


def _show(axis: Axes, picture: Picture, scene: Measured, marks: Marks) -> None:
    axis.imshow(without_frame(picture))
    centres = np.array([found.centre for found in scene.objects]).reshape(-1, 2)
    axis.scatter(*centres.T, s=12, color="white", edgecolors="black", linewidths=0.7, zorder=3)
    axis.set(xticks=[], yticks=[])
    axis.spines[:].set_visible(True)
    shaded, arrows = marks
    for number in np.flatnonzero(shaded):
        outline = scene.objects[number].outline
        axis.add_patch(Polygon(outline, facecolor=(_MARK, 0.15), edgecolor=_MARK, linewidth=1.5, linestyle=":"))
    for start, end in np.argwhere(arrows & ~np.tril(arrows.T)):  # one arrow is enough for a mutual pair
        axis.annotate("", tuple(centres[end]), tuple(centres[start]), arrowprops=_ARROW)


def _value(term: Readable | Match, facts: Facts) -> str:
    value = float(term.values(facts)[0])
    if isinstance(term, Statement) and term.gives == "truth":
        return "yes" if value else "no"
    return (
        "missing"
        if np.isnan(value)
        else f"{round(abs(value) if term.gives == 'length' else value, 1):g}{term.unit.suffix}"
    )


def _marks(term: Readable | Match, scene: Measured, facts: Facts) -> Marks:
    count = len(scene.objects)
    arrows = np.zeros((count, count), bool)
    if count and isinstance(term, Statement):
        return _marks_of_statement(term, facts, count)
    if not count:
        return np.zeros(0, bool), arrows
    shaded = subjects_of(scene)[term.subject]  # pyright: ignore[reportAttributeAccessIssue]
    if isinstance(term, Summary):
        reading, readings = term.reading, readings_of(scene)[READINGS.index(term.reading)]
        if term.summary in ("least", "greatest"):
            shaded = readings == (np.fmin if term.summary == "least" else np.fmax).reduce(readings)
        if reading.kind == "count":
            arrows = scene.relations[reading.name]
        elif reading.kind == "pair":
            partners = partners_of(scene)[list(PAIRS).index(reading.name), list(PARTNERS).index(reading.partner)]
            arrows[np.arange(count), partners] = count > 1
        elif reading.name in scene.companions:
            arrows[np.arange(count), scene.companions[reading.name]] = True
    return shaded, arrows & shaded[:, None]


def _marks_of_statement(statement: Statement, facts: Facts, count: int) -> Marks:
    """The objects that its nouns speak of, and the pairs of them that have its relation, or the nearest such pair."""
    nouns = [each.of(facts)[0, :count] for each in statement.phrases if isinstance(each, Noun)] or [
        np.ones(count, bool)
    ]
    relations = [each.of(facts)[0, :count, :count] for each in statement.phrases if isinstance(each, Relation)]
    if not relations:
        return nouns[0] if statement.form == "all are" else nouns[0] | nouns[-1], np.zeros((count, count), bool)
    arrows = (relations[0] | relations[-1]) & nouns[0][:, None] & nouns[-1]
    if statement.gives == "length":
        lengths = (facts.gaps if statement.form == "close" else facts.distances)[0, :count, :count]
        arrows &= lengths <= statement.values(facts)[0]
    return np.asarray((arrows | arrows.T).any(0)), arrows
