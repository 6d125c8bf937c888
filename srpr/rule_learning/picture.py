"""Drawing the objects and partners that decided an answer."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from jaxtyping import Bool, UInt8
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch, Polygon

from srpr.plots.style import panels, plain_text
from srpr.rule_learning.decisions import Decisions
from srpr.rule_learning.matches import Match, differences_of
from srpr.rule_learning.measures import PAIRS, Measured
from srpr.rule_learning.objects import Picture, without_frame
from srpr.rule_learning.odd_one import OddOne
from srpr.rule_learning.tables import measured, table_of
from srpr.rule_learning.terms import (
    GROUPS,
    PARTNERS,
    READINGS,
    TERMS,
    Count,
    Reading,
    Summary,
    partners_of,
    readings_of,
    subjects_of,
    values_of,
)
from srpr.rule_learning.words import clause_of, name_of

_MARK = "#D55E00"
_ARROW = {"arrowstyle": "->", "color": _MARK, "linewidth": 1.5}
_TAG = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
_KEY = "Dots are the objects, and the shaded ones decided.\nAn arrow leads to a partner, and a number is what was read."


def draw_decisions(picture: Picture, rule: Decisions, by_colour: bool, classes: Sequence[object]) -> Figure:
    """The picture, once for each condition that was tried, up to the one that held."""
    scene = measured(picture, by_colour)
    table = values_of(scene)[None]
    held = [bool(condition.holds(table)[0]) for condition in rule.conditions]
    tried = rule.conditions[: held.index(True) + 1] if any(held) else rule.conditions
    figure, axes = panels(1, len(tried), (1.2 + 3.6 * len(tried), 4.6))
    for axis, condition, holds in zip(axes[0], tried, held, strict=False):
        _show(axis, picture, scene)
        _mark_term(axis, scene, TERMS[condition.column])
        title = f'It is "{classes[condition.answer]}" if {clause_of(condition)}'
        axis.set_title(plain_text(fill(title, 52)), fontsize=9, loc="center")
        axis.set_xlabel(
            f"{'It holds' if holds else 'It does not hold'}. The number is: {_value(scene, TERMS[condition.column])}"
        )
    figure.suptitle(plain_text(f'The answer is "{classes[rule.answers(table)[0]]}"'))
    figure.supxlabel(_KEY, fontsize=7, color="0.4")
    return figure


def draw_odd_one(problem: UInt8[np.ndarray, "panels height width 3"], rule: OddOne, by_colour: bool) -> Figure:
    """The panels, once for each term."""
    scenes = [measured(panel, by_colour) for panel in problem]
    odd = int(rule.answers(table_of(problem[None], by_colour))[0])
    figure, axes = panels(len(rule.terms), len(problem), (2.3 * len(problem), 0.7 + 2.9 * len(rule.terms)))
    for row, term in zip(axes, rule.terms, strict=True):
        for number, (axis, panel, scene) in enumerate(zip(row, problem, scenes, strict=True)):
            _show(axis, panel, scene)
            axis.set_xlabel(f"panel {number}")
            if not isinstance(term, Match):
                _mark_term(axis, scene, term)
                axis.set_xlabel(f"panel {number}: {_value(scene, term)}", fontsize=8)
        if isinstance(term, Match):
            _mark_match(row, scenes, term, odd)
        row[odd].spines[:].set(color=_MARK, linewidth=3)
        row[0].set_title("\n\n", fontsize=9)  # room for the term's name, which runs across the whole row
        name = fill(name_of(term).rstrip(","), 32 * len(problem))
        row[0].text(0, 1.1, name, transform=row[0].transAxes, fontsize=9, in_layout=False)
    figure.suptitle(f"The odd one is panel {odd}, counting from 0")
    figure.supxlabel(_KEY, fontsize=7, color="0.4")
    return figure


def draw_objects(pictures: UInt8[np.ndarray, "panels height width 3"]) -> Figure:
    """The objects alone, where there is no rule to draw."""
    figure, axes = panels(1, len(pictures), (1.2 + 2.6 * len(pictures), 3.4))
    for axis, picture in zip(axes[0], pictures, strict=True):
        scene = measured(picture, by_colour=False)
        _show(axis, picture, scene)
        for number in range(len(scene.objects)):
            _mark_object(axis, scene, number)
    figure.suptitle("No rule was found. These are the objects", fontsize=10)
    return figure


def _show(axis: Axes, picture: Picture, scene: Measured) -> None:
    axis.imshow(without_frame(picture))
    centres = np.array([found.centre for found in scene.objects])
    axis.scatter(*centres.T, s=12, color="white", edgecolors="black", linewidths=0.7, zorder=3)
    axis.set(xticks=[], yticks=[])
    axis.spines[:].set_visible(True)


def _value(scene: Measured, term: Count | Summary) -> str:
    value = values_of(scene)[TERMS.index(term)]
    return "missing" if np.isnan(value) else f"{round(float(value), 1):g}{term.unit.suffix}"


def _mark_object(axis: Axes, scene: Measured, number: int, read: float = np.nan) -> None:
    found = scene.objects[number]
    axis.add_patch(Polygon(found.outline, facecolor=(_MARK, 0.15), edgecolor=_MARK, linewidth=1.5, linestyle=":"))
    if not np.isnan(read):
        top = (found.centre[0], found.outline[:, 1].min())
        text = f"{round(float(read), 1):g}"
        axis.annotate(text, top, (0, 4), textcoords="offset points", ha="center", fontsize=8, bbox=_TAG)


def _mark_term(axis: Axes, scene: Measured, term: Count | Summary) -> None:
    chosen = np.flatnonzero(subjects_of(scene)[term.subject])
    if isinstance(term, Count):
        readings = np.full(len(scene.objects), np.nan)
        links = _links_of_count(scene, term)
    else:
        readings = readings_of(scene)[READINGS.index(term.reading)]
        links = _links(scene, term.reading)
        by_reading = chosen[np.argsort(readings[chosen], kind="stable")]
        least, greatest = by_reading[:1], by_reading[-1:]
        deciding = {"least": least, "greatest": greatest, "spread": np.union1d(least, greatest), "mean": chosen}
        chosen = deciding[term.summary]
    for number in chosen:
        _mark_object(axis, scene, int(number), float(readings[number]))
        for other in np.flatnonzero(links[number]):
            start, end = scene.objects[number].centre, scene.objects[other].centre
            axis.annotate("", tuple(end), tuple(start), arrowprops=_ARROW)


def _links_of_count(scene: Measured, term: Count) -> Bool[np.ndarray, "k k"]:
    if term.subject in GROUPS:
        return scene.relations[GROUPS[term.subject][1]]
    return scene.relations[term.kinds] if term.kinds else np.zeros_like(scene.relations["touches"])


def _links(scene: Measured, reading: Reading) -> Bool[np.ndarray, "k k"]:
    """Which others each object looks at, to take a reading."""
    if reading.kind == "count":
        return scene.relations[reading.name]
    count = len(scene.objects)
    links = np.zeros((count, count), bool)
    if reading.kind == "pair":
        partners = partners_of(scene)[list(PAIRS).index(reading.name), list(PARTNERS).index(reading.partner)]
        links[np.arange(count), partners] = count > 1
    elif reading.name in scene.companions:
        links[np.arange(count), scene.companions[reading.name]] = True
    return links


def _mark_match(axes: np.ndarray, scenes: list[Measured], match: Match, odd: int) -> None:
    """Each panel's objects, with what they read from their counterparts in a panel that is not the odd one."""
    usual = 1 if odd == 0 else 0
    candidates = np.flatnonzero(subjects_of(scenes[usual])[match.subject])
    for number in candidates:
        _mark_object(axes[usual], scenes[usual], int(number))
    for panel, scene in enumerate(scenes):
        if panel == usual or len(candidates) == 0:
            continue
        differences = differences_of([scene, scenes[usual]])
        columns = len(scene.objects) + candidates
        for number in np.flatnonzero(subjects_of(scene)[match.subject]):
            best = differences[match.counterpart or match.name][number, columns].argmin()
            _mark_object(axes[panel], scene, int(number), float(differences[match.name][number, columns[best]]))
            if panel == odd:
                start, end = scene.objects[number].centre, scenes[usual].objects[candidates[best]].centre
                arrow = ConnectionPatch(tuple(start), tuple(end), axes[panel].transData, axes[usual].transData)
                arrow.set(in_layout=False, **_ARROW)
                axes[panel].figure.add_artist(arrow)
