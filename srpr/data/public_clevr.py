"""Converting the scenes of the public Sort-of-CLEVR generator (kimhc6028/relational-networks) to ours."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from os import PathLike
from typing import Any, overload

import numpy as np
from jaxtyping import Float, Int, Shaped, UInt8
from numpy.typing import ArrayLike

from srpr.checks.arrays import as_array, as_numbers, is_one_hot, pieces_of
from srpr.checks.errors import SrprError
from srpr.checks.limits import CHANNELS, check_size
from srpr.checks.pixels import as_pixels
from srpr.checks.preprocessing import Preprocessing
from srpr.core.clevr_scenes import COLOURS, PALETTE, RADIUS, SHAPES, SIDE, SPRITES, SortOfClevr, true_slots
from srpr.core.scenes import paint
from srpr.data.archives import loading, open_archive

Entry = Sequence[Any]  # (image, ternary, binary, non-relational), or the older (image, binary, non-relational)
_ENTRY_LENGTHS = (3, 4)
_KEYS = ("images", "questions", "answers", "ternary_questions", "ternary_answers")  # the last two are left out
_OUR_WIDTH = len(COLOURS) + len(SortOfClevr.kind_names)
_SUBTYPES = 3  # a question's last numbers
_TYPES = {11: slice(6, 8), 18: slice(12, 15)}  # by a question's width: where it has its one-hot type
_TERNARY = 2  # the type after non-relational and binary
_BACKGROUNDS = np.array([(0, 0, 0), (255, 255, 255)], np.uint8)
_BOX = 2 * RADIUS + 1
_MOST_HIDDEN = 2  # rows or columns of an object that its neighbours may cover


@overload
def load_sort_of_clevr(source: str | PathLike[str] | list[Entry]) -> SortOfClevr: ...
@overload
def load_sort_of_clevr(source: tuple[list[Entry], list[Entry]]) -> tuple[SortOfClevr, SortOfClevr]: ...
def load_sort_of_clevr(source: Any) -> SortOfClevr | tuple[SortOfClevr, SortOfClevr]:
    """Scenes of the public generator as ours: on black, in RGB, with questions 12 wide, and with true slots.

    Its ternary questions are left out. If an object is absent or wholly hidden, the scenes get masks and no slots.

    Args:
        source: an .npz file of `images`, `questions` and `answers`; or one of the generator's lists of scenes, as
            you unpickled it; or its (train, test) pair of lists, which gives a pair.
    """
    if isinstance(source, str | PathLike):
        return _from_file(source)
    if isinstance(source, tuple | list) and len(source) == 2 and not _is_entry(source[0]):
        return _from_entries(source[0]), _from_entries(source[1])
    return _from_entries(source)


def _from_file(path: str | PathLike[str]) -> SortOfClevr:
    with loading(path) as file:
        if file.suffix.lower() in (".pickle", ".pkl"):
            raise SrprError("srpr unpickles nothing. If you trust the file, pass what pickle.load gives you.")
        with open_archive(file) as archive:
            archive.check_keys(_KEYS)
            images, _ = archive.images(["images"], Preprocessing())
            return _converted(images, archive.array("questions"), archive.array("answers"))


def _is_entry(entry: Any) -> bool:
    return isinstance(entry, tuple | list) and len(entry) in _ENTRY_LENGTHS and hasattr(entry[0], "shape")


def _from_entries(entries: Sequence[Entry]) -> SortOfClevr:
    if not isinstance(entries, tuple | list) or not entries:
        raise SrprError("Give the path of an .npz file, or a list of scenes as the generator pickles them.")
    check_size(len(entries), SIDE, SIDE)
    images = np.empty((len(entries), SIDE, SIDE, CHANNELS), np.uint8)
    questions = []
    answers = []
    for scene, entry in enumerate(entries):
        if not _is_entry(entry) or not all(isinstance(part, tuple | list) and len(part) == 2 for part in entry[1:]):
            raise SrprError(f"Scene {scene} must be an image, followed by two or three (questions, answers) pairs.")
        image = as_pixels(entry[0][None])
        _check_side(image)
        images[scene] = image[0]
        binary_questions, binary_answers = entry[-2]
        nonrelational_questions, nonrelational_answers = entry[-1]
        questions.append([*nonrelational_questions, *binary_questions])
        answers.append([*nonrelational_answers, *binary_answers])
    return _converted(images, questions, answers)


def _check_side(images: UInt8[np.ndarray, "n height width 3"]) -> None:
    height, width = images.shape[1:3]
    if (height, width) != (SIDE, SIDE):
        raise SrprError(f"Sort-of-CLEVR's images are {SIDE}×{SIDE}, but these are {height}×{width}.")


def _our_questions(questions: Shaped[np.ndarray, "n questions question_width"]) -> Float[np.ndarray, "n questions 12"]:
    width = questions.shape[-1]
    if width == _OUR_WIDTH:
        return questions.astype(np.float32)
    if width not in _TYPES:
        raise SrprError(f"The questions are {width} wide. The public generator's are 11 or 18, and ours are 12.")
    parts = (questions[..., : len(COLOURS)], questions[..., _TYPES[width]], questions[..., -_SUBTYPES:])
    if not all(is_one_hot(part) for part in parts):
        raise SrprError(f"A question of {width} numbers must hold a one-hot colour, type and subtype. These do not.")
    colours, types, subtypes = (part.argmax(-1) for part in parts)
    if (types == _TERNARY).any():
        raise SrprError("Some questions are ternary. Pass only the non-relational and binary ones.")
    return SortOfClevr.encode(colours, types * _SUBTYPES + subtypes)


def _converted(images: UInt8[np.ndarray, "n height width 3"], questions: ArrayLike, answers: ArrayLike) -> SortOfClevr:
    """Repaint `images` in place, so that there is never a second copy of them."""
    _check_side(images)
    questions = _our_questions(as_numbers("questions", questions, ("n", "questions", "width")))
    scenes = SortOfClevr(images=images, questions=questions, answers=as_array("answers", answers))
    masks = _colour_masks(images)
    for image, mask in zip(images, masks, strict=True):
        image[:] = paint(mask[None], PALETTE[None])[0]
    by_colour = _read_objects(masks)
    if by_colour is None:
        return replace(scenes, masks=masks)

    # As in our own scenes, a slot's place says nothing of its colour.
    colours = np.argsort(np.random.default_rng(0).random(by_colour.shape[:2]), axis=1)
    for mask, order in zip(masks, colours, strict=True):
        new_numbers = np.concatenate([[0], np.argsort(order) + 1])
        mask[:] = new_numbers[mask]
    objects = np.take_along_axis(by_colour, colours[..., None], axis=1)
    slots, factors = true_slots(objects[..., :2], objects[..., 2], colours)
    return replace(scenes, masks=masks, slots=slots, factors=factors)


def _colour_masks(images: UInt8[np.ndarray, "n 75 75 3"]) -> UInt8[np.ndarray, "n 75 75"]:
    """Each pixel's number in `COLOURS`, plus one, or 0 for the background.

    Args:
        images: on white or black, in RGB or BGR. Orange tells which, since it reads as light blue when reversed.
    """
    is_rgb = np.isin(_packed(images[0]), _packed(np.vstack([PALETTE, _BACKGROUNDS]))).all()
    palette = PALETTE if is_rgb else PALETTE[:, ::-1]
    masks = np.zeros(images.shape[:3], np.uint8)
    for piece in pieces_of(images):
        pixels = _packed(images[piece])
        for number, colour in enumerate(_packed(palette), start=1):
            masks[piece][pixels == colour] = number
        strange = (masks[piece] == 0) & ~np.isin(pixels, _packed(_BACKGROUNDS))
        if strange.any():
            row, y, x = np.argwhere(strange)[0]
            scene = piece.start + row
            raise SrprError(
                f"Scene {scene} has a pixel of {tuple(images[scene, y, x].tolist())}, which is none of "
                "Sort-of-CLEVR's colours. The images must be as the generator drew them, not resized or saved as JPEG."
            )
    return masks


def _read_objects(masks: UInt8[np.ndarray, "n 75 75"]) -> Int[np.ndarray, "n 6 3"] | None:
    """The x, y and shape of the object of each colour. None if any is absent, or is no square or circle."""
    objects = np.zeros((len(masks), len(PALETTE), 3), int)
    for scene, colour in product(range(len(masks)), range(len(PALETTE))):
        found = _fit(masks[scene], colour + 1)
        if found is None:
            return None
        objects[scene, colour] = found
    return objects


def _fit(mask: UInt8[np.ndarray, "75 75"], number: int) -> tuple[int, int, int] | None:
    """The shape and place that cover all of an object's pixels, and otherwise only objects that were drawn over it."""
    rows, columns = np.nonzero(mask == number)
    if not len(rows):
        return None
    for hidden_rows, hidden_columns in product(range(_MOST_HIDDEN + 1), repeat=2):
        top = rows.min() - hidden_rows
        left = columns.min() - hidden_columns
        box = mask[top : top + _BOX, left : left + _BOX]
        if box.shape != (_BOX, _BOX):
            continue
        for shape in range(len(SHAPES)):
            covered = box[SPRITES[shape]]
            if covered.min() >= number and np.count_nonzero(covered == number) == len(rows):
                return left + RADIUS, top + RADIUS, shape
    return None


def _packed(colours: UInt8[np.ndarray, "*shape 3"]) -> Int[np.ndarray, "*shape"]:
    """Each colour as one number."""
    red, green, blue = np.moveaxis(colours, -1, 0).astype(np.int32)
    return (red << 16) | (green << 8) | blue
