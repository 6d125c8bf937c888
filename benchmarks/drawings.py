"""Drawings that obey or break a rule of logic, on which to test the rule learner.

`IN_VIEW` holds twelve rules that the learner was built with. `SEALED` holds twelve others, in another style of
drawing, which were written before the learner and first run after it was fixed.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations, permutations

import cv2
import numpy as np
from jaxtyping import Float, Int, UInt8


def polygon(corners: int, inner: float = 1) -> Float[np.ndarray, "corners 2"]:
    """Corners on a circle of radius 1, from the top. Every second one is drawn in to `inner`."""
    angles = 2 * np.pi * np.arange(corners) / corners
    return np.where(np.arange(corners) % 2, inner, 1)[:, None] * np.stack([np.sin(angles), -np.cos(angles)], 1)


_ARM = np.array([[-0.3, -0.3], [-0.3, -0.95], [0.3, -0.95]])
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])
OUTLINES = {
    "circle": polygon(48),
    "square": 0.75 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]),
    "triangle": polygon(3),
    "star": polygon(10, inner=0.45),
    "pentagon": polygon(5),
    "cross": np.concatenate([_ARM @ np.linalg.matrix_power(_QUARTER_TURN, turns) for turns in range(4)]),
    "hook": np.array([[-0.4, -0.9], [0.1, -0.9], [0.1, 0.2], [0.8, 0.2], [0.8, 0.6], [-0.4, 0.6]]),
}


@dataclass(frozen=True)
class Thing:
    """One object. Lengths are in percent of the picture."""

    shape: str
    colour: str
    radius: float
    x: float
    y: float
    turn: float = 0

    @property
    def area(self) -> float:
        return self.radius**2 * cv2.contourArea(OUTLINES[self.shape].astype(np.float32))

    def distance(self, other: "Thing") -> float:
        return float(np.hypot(self.x - other.x, self.y - other.y))


Scene = list[Thing]


@dataclass(frozen=True)
class Style:
    """How scenes are made up and drawn."""

    colours: dict[str, tuple[int, int, int]]
    shapes: tuple[str, ...]
    radii: tuple[tuple[float, float], ...]  # the ranges that a radius is drawn from
    background: tuple[int, int, int]
    side: int
    rough: bool  # whether objects are turned at random, their colours vary a little, and their edges are smoothed

    def thing(self, rng: np.random.Generator) -> Thing:
        radius = rng.uniform(*self.radii[rng.integers(len(self.radii))])
        x, y = rng.uniform(radius + 4, 96 - radius, 2)
        shape, colour = rng.choice(self.shapes), rng.choice(list(self.colours))
        return Thing(str(shape), str(colour), radius, x, y, self.rough * rng.uniform(0, 2 * np.pi))

    def draw(self, scene: Scene, rng: np.random.Generator) -> UInt8[np.ndarray, "side side 3"]:
        side = self.side * (3 if self.rough else 1)
        canvas = np.full((side, side, 3), self.background, np.uint8)
        for thing in scene:
            turned = (OUTLINES[thing.shape] @ [1, 1j]) * np.exp(1j * thing.turn)
            points = (thing.radius * turned + complex(thing.x, thing.y)) * side / 100
            colour = np.clip(self.colours[thing.colour] + self.rough * rng.integers(-8, 9, 3), 0, 255)
            corners = np.rint(np.stack([points.real, points.imag], 1)).astype(np.int32)
            cv2.fillPoly(canvas, [corners], colour.tolist())
        return cv2.resize(canvas, (self.side, self.side), interpolation=cv2.INTER_AREA)


PLAIN = Style(
    {"red": (220, 40, 40), "green": (40, 170, 60), "blue": (40, 70, 220)},
    ("circle", "square", "triangle"),
    radii=((5, 9),),
    background=(255, 255, 255),
    side=128,
    rough=False,
)
ROUGH = Style(
    {"orange": (245, 140, 30), "purple": (150, 70, 200), "cyan": (60, 210, 220), "white": (240, 240, 240)},
    ("star", "pentagon", "cross", "hook"),
    radii=((5, 6), (9, 10.5)),
    background=(35, 40, 50),
    side=160,
    rough=True,
)


def scattered(style: Style, rng: np.random.Generator, start: Scene | None = None) -> Scene:
    """Three to six objects, none of which touches another."""
    scene = list(start or [])
    count = rng.integers(3, 7)
    while len(scene) < count:
        new = style.thing(rng)
        if all(new.distance(old) > 1.1 * (new.radius + old.radius) + 3 for old in scene):
            scene.append(new)
    return scene


def one_inside(style: Style, rng: np.random.Generator) -> Scene:
    """As `scattered`, but one object lies inside a large one of another colour."""
    x, y = rng.uniform(25, 75, 2)
    outer, inner = (replace(style.thing(rng), x=x, y=y, radius=radius) for radius in (20, rng.uniform(5, 7)))
    return scattered(style, rng, [outer, inner]) if outer.colour != inner.colour else one_inside(style, rng)


def one_largest(style: Style, rng: np.random.Generator) -> Scene:
    """As `scattered`, but one can see which object is the largest."""
    scene = scattered(style, rng)
    second, first = sorted(thing.area for thing in scene)[-2:]
    return scene if first > 1.25 * second else one_largest(style, rng)


def three_red(style: Style, rng: np.random.Generator) -> Scene:
    """As `scattered`, with three red objects, which are either in a line or plainly not."""
    first, middle, last = (replace(style.thing(rng), colour="red") for _ in range(3))
    if rng.random() < 0.5:
        along = rng.uniform(0.3, 0.7)
        middle = replace(middle, x=first.x + along * (last.x - first.x), y=first.y + along * (last.y - first.y))
    red = [first, middle, last]
    if 0.1 < _off_line(red) < 4 or any(a.distance(b) < 22 for a, b in combinations(red, 2)):
        return three_red(style, rng)
    others = scattered(style, rng, red)[3:]
    return red + [replace(thing, colour=str(rng.choice(["green", "blue"]))) for thing in others]


def often_plain(style: Style, rng: np.random.Generator) -> Scene:
    """As `scattered`, but often with no red object or no triangle, so that pictures with neither are common."""
    colours = {name: rgb for name, rgb in style.colours.items() if name != "red" or rng.random() < 0.7}
    shapes = tuple(shape for shape in style.shapes if shape != "triangle" or rng.random() < 0.7)
    return scattered(replace(style, colours=colours, shapes=shapes), rng)


def _off_line(things: Scene) -> float:
    places = np.array([[thing.x, thing.y] for thing in things])
    return float(np.linalg.svd(places - places.mean(0))[1][-1])


def _all(scene: Scene, *words: str) -> Scene:
    return [thing for thing in scene if set(words) <= {thing.shape, thing.colour}]


def _top_like_bottom(scene: Scene) -> bool:
    top, *_, bottom = sorted(scene, key=lambda thing: thing.y)
    return top.colour == bottom.colour


@dataclass(frozen=True)
class Problem:
    """A rule, and the scenes that it is asked of."""

    holds: Callable[[Scene], object]
    style: Style
    scene: Callable[[Style, np.random.Generator], Scene] = scattered

    def examples(self, n: int, seed: int) -> tuple[UInt8[np.ndarray, "n side side 3"], Int[np.ndarray, " n"]]:
        """Pictures that break the rule and obey it by turns, and their labels."""
        rng = np.random.default_rng(seed)
        pictures = []
        while len(pictures) < n:
            scene = self.scene(self.style, rng)
            if bool(self.holds(scene)) == len(pictures) % 2:
                pictures.append(self.style.draw(scene, rng))
        return np.array(pictures), np.arange(n) % 2


IN_VIEW = {
    "a red object is left of every blue one": Problem(
        lambda s: any(all(red.x < blue.x for blue in _all(s, "blue")) for red in _all(s, "red")), PLAIN
    ),
    "exactly two triangles": Problem(lambda s: len(_all(s, "triangle")) == 2, PLAIN),
    "the largest is a circle": Problem(lambda s: max(s, key=lambda t: t.area).shape == "circle", PLAIN, one_largest),
    "an even number of objects": Problem(lambda s: len(s) % 2 == 0, PLAIN),
    "a square lies inside a circle": Problem(
        lambda s: (s[0].shape, s[1].shape) == ("circle", "square"), PLAIN, one_inside
    ),
    "two have one shape and differ in colour": Problem(
        lambda s: any(a.shape == b.shape and a.colour != b.colour for a, b in combinations(s, 2)), PLAIN
    ),
    "the red ones lie in a line": Problem(lambda s: _off_line(_all(s, "red")) < 1, PLAIN, three_red),
    "a red object or a triangle, but not both": Problem(
        lambda s: bool(_all(s, "red")) != bool(_all(s, "triangle")), PLAIN, often_plain
    ),
    "a red triangle": Problem(lambda s: _all(s, "red", "triangle"), PLAIN),
    "more red than blue": Problem(lambda s: len(_all(s, "red")) > len(_all(s, "blue")), PLAIN),
    "a triangle": Problem(lambda s: _all(s, "triangle"), PLAIN),
    "a red object": Problem(lambda s: _all(s, "red"), PLAIN),
}
SEALED = {
    "every star is orange": Problem(lambda s: all(star.colour == "orange" for star in _all(s, "star")), ROUGH),
    "a cross and no purple object": Problem(lambda s: _all(s, "cross") and not _all(s, "purple"), ROUGH),
    "exactly three colours": Problem(lambda s: len({thing.colour for thing in s}) == 3, ROUGH),
    "as many stars as pentagons": Problem(lambda s: len(_all(s, "star")) == len(_all(s, "pentagon")), ROUGH),
    "the top and bottom objects have one colour": Problem(_top_like_bottom, ROUGH),
    "a large hook": Problem(lambda s: any(hook.radius > 8 for hook in _all(s, "hook")), ROUGH),
    "a cyan object is above a cross": Problem(
        lambda s: any(a.y < b.y for a in _all(s, "cyan") for b in _all(s, "cross")), ROUGH
    ),
    "three objects have one shape": Problem(lambda s: max(Counter(t.shape for t in s).values()) >= 3, ROUGH),
    "a white star or an orange pentagon": Problem(
        lambda s: _all(s, "white", "star") or _all(s, "orange", "pentagon"), ROUGH
    ),
    "two objects of one colour are near each other": Problem(
        lambda s: any(a.colour == b.colour and a.distance(b) < 30 for a, b in permutations(s, 2)), ROUGH
    ),
    "the leftmost object is not purple": Problem(lambda s: min(s, key=lambda t: t.x).colour != "purple", ROUGH),
    "every object shares its shape with another": Problem(
        lambda s: min(Counter(thing.shape for thing in s).values()) >= 2, ROUGH
    ),
}
