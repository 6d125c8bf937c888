"""What is known by name of a scene's true objects, and what can be said of one or two of them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from srpr.checks.errors import SrprError
from srpr.core.clevr_scenes import COLOURS, PALETTE, SHAPES, SortOfClevr
from srpr.core.scenes import Scenes

_CHANNELS = ("red", "green", "blue")
_BLOCKS = [f"{row} {column} block" for row in ("top", "middle", "bottom") for column in ("left", "centre", "right")]
_GAME_FACTORS = {"x", "y", "shape", "colour", "object_size"}
_GAME_SLOT_WIDTH = 2 + len(_BLOCKS) + len(_CHANNELS)
_FEW_VALUES = 8  # of a property, for each to be worth a description of its own
_ENDS = {"x": ("leftmost", "rightmost"), "y": ("topmost", "bottommost")}

Values = Float[np.ndarray, "n objects"]


class NamedObjects(NamedTuple):
    """The true objects of some scenes. `numbers` can be ordered and subtracted, and `kinds` only be the same or not."""

    present: Bool[np.ndarray, "n objects"]
    numbers: dict[str, Values]
    kinds: dict[str, np.ndarray]

    def descriptions(self) -> dict[str, Bool[np.ndarray, "n objects"]]:
        """Ways to single out an object, and the objects that fit each."""
        found = {}
        for name, values in self.kinds.items():
            found |= self._by_value(name, values)
        for name, values in self.numbers.items():
            if len(np.unique(values[self.present])) <= 2:
                continue
            least = values == np.where(self.present, values, np.inf).min(1, keepdims=True)
            most = values == np.where(self.present, values, -np.inf).max(1, keepdims=True)
            ends = [f"the {end} object" for end in _ENDS.get(name, ())]
            low, high = ends or [f"the object with the {end} {name}" for end in ("least", "most")]
            between = (
                f"an object between the {' and the '.join(_ENDS[name])}" if ends else f"an object of middling {name}"
            )
            found |= {low: least, high: most, between: ~least & ~most}
        for name, values in self.numbers.items():
            found |= self._by_value(name, values)
        return {text: fits & self.present for text, fits in found.items()}

    def _by_value(self, name: str, values: np.ndarray) -> dict[str, Bool[np.ndarray, "n objects"]]:
        seen = np.unique(values[self.present])
        if len(seen) > _FEW_VALUES:
            return {}
        return {f"an object whose {name} is {_as_text(value)}": values == value for value in seen}

    def facts(self, chosen: Int[np.ndarray, "n 2"]) -> pd.DataFrame:
        """A row for each scene, on its two chosen objects a and b. -1 chooses no object, whose numbers are middling."""
        is_there = (chosen >= 0) & np.take_along_axis(self.present, chosen, axis=1)
        facts = {"a is an object": is_there[:, 0], "b is an object": is_there[:, 1]}
        facts["a and b are one object"] = is_there.all(1) & (chosen[:, 0] == chosen[:, 1])
        for name, values in self.kinds.items():
            a, b = np.take_along_axis(values, chosen, axis=1).T
            facts[f"a and b have the same {name}"] = is_there.all(1) & (a == b)
        for name, values in self.numbers.items():
            middle = (values[self.present].min() + values[self.present].max()) / 2
            a, b = np.where(is_there, np.take_along_axis(values, chosen, axis=1), middle).T
            facts |= {f"a's {name}": a, f"b's {name}": b, f"a's {name} less b's": a - b}
        return pd.DataFrame(facts)


def _as_text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def named_objects(scenes: Scenes) -> NamedObjects:
    """The scenes' `factors`. In srpr's own scenes, the codes of colour and shape are spelled out."""
    factors = scenes.factors
    if not factors:
        raise SrprError(
            "To say in words what a PrediNet does, the scenes need named properties, as in "
            'LabelledScenes(..., factors={"size": sizes}). srpr.ancillary and srpr.explore need none.'
        )
    if len({values.shape for values in factors.values()}) > 1:
        raise SrprError("Every factor must have one column for each object.")
    numbers = {name.replace("_", " "): values for name, values in factors.items()}
    present = _present(scenes, objects=next(iter(numbers.values())).shape[1])
    is_game = set(factors) == _GAME_FACTORS and scenes.slots is not None and scenes.slots.shape[-1] == _GAME_SLOT_WIDTH
    if not (is_game or isinstance(scenes, SortOfClevr) and {"colour", "shape"} <= set(factors)):
        return NamedObjects(present, numbers, {})

    colour = numbers.pop("colour").astype(int)
    shape = numbers.pop("shape").astype(int)
    if is_game:
        numbers |= {name: (colour >> 8 * byte & 255) for byte, name in enumerate(_CHANNELS)}
        numbers |= {name: (shape >> bit & 1) for bit, name in enumerate(_BLOCKS)}
        return NamedObjects(present, numbers, {"colour": colour, "shape": shape})
    numbers |= {name: PALETTE[colour, channel].astype(int) for channel, name in enumerate(_CHANNELS)}
    numbers["roundness"] = shape
    return NamedObjects(present, numbers, {"colour": np.array(list(COLOURS))[colour], "shape": np.array(SHAPES)[shape]})


def _present(scenes: Scenes, objects: int) -> Bool[np.ndarray, "n objects"]:
    if scenes.slots is not None:
        if scenes.slots.shape[1] != objects:
            raise SrprError(f"The factors describe {objects} objects, and the slots {scenes.slots.shape[1]}.")
        return np.asarray(scenes.slots.any(-1))
    if scenes.masks is None:
        return np.ones((len(scenes), objects), bool)
    if scenes.masks.max() > objects:
        raise SrprError(f"The factors describe {objects} objects, and the masks {scenes.masks.max()}.")
    return np.stack([(scenes.masks == number + 1).any((1, 2)) for number in range(objects)], axis=1)
