"""The scenes of Sort-of-CLEVR (Appendix C.2): their objects, how they are drawn, and the form of a question."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from srpr.checks.arrays import as_numbers, check_length, check_whole, is_one_hot
from srpr.checks.errors import SrprError
from srpr.core.quiz import Quiz
from srpr.core.scenes import MAX_OBJECTS, Scenes, paint, stamp, to_unit_range

SIDE = 75
RADIUS = 5
SHAPES = ("square", "circle")
COLOURS = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "orange": (255, 156, 0),
    "grey": (128, 128, 128),
    "yellow": (255, 255, 0),
}
PALETTE = np.array(list(COLOURS.values()), np.uint8)
ANSWERS = ("yes", "no", *SHAPES, "1", "2", "3", "4", "5", "6")
QUESTIONS = {  # three non-relational kinds, then three relational ones
    "shape": "What shape is the {} object?",
    "left": "Is the {} object on the left?",
    "top": "Is the {} object at the top?",
    "nearest": "What shape is the object nearest to the {} one?",
    "farthest": "What shape is the object farthest from the {} one?",
    "count": "How many objects have the shape of the {} one?",
}

_FROM_CENTRE = np.hypot(*np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1])
SPRITES = np.stack([np.ones_like(_FROM_CENTRE, bool), _FROM_CENTRE <= RADIUS])  # in the order of SHAPES


def true_slots(
    centres: Int[np.ndarray, "n 6 2"], shapes: Int[np.ndarray, "n 6"], colours: Int[np.ndarray, "n 6"]
) -> tuple[Float[np.ndarray, "n 6 6"], dict[str, Float[np.ndarray, "n 6"]]]:
    """Each object's slot (x, y, shape and RGB, from -1 to 1), and its factors.

    Args:
        centres: (x, y), in pixels.
        shapes: numbers into `SHAPES`.
        colours: numbers into `COLOURS`.
    """
    rgb: UInt8[np.ndarray, "n 6 3"] = PALETTE[colours]
    slots = np.dstack([to_unit_range(centres, SIDE - 1), to_unit_range(shapes, 1), to_unit_range(rgb, 255)])
    factors = {"x": centres[..., 0], "y": centres[..., 1], "shape": shapes, "colour": colours}
    return slots, {name: values.astype(np.float32) for name, values in factors.items()}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SortOfClevr(Scenes):
    """Scenes with several questions each. The class says what they are, and a subclass may ask others.

    Args:
        questions: each is a one-hot colour, followed by a one-hot kind from `kind_names`.
        answers: numbers into `answer_names`.
    """

    questions: Float[np.ndarray, "n questions question_width"]
    answers: Int[np.ndarray, "n questions"]

    wording: ClassVar[dict[str, str]] = QUESTIONS
    kind_names: ClassVar[tuple[str, ...]] = tuple(QUESTIONS)
    relational_kinds: ClassVar[tuple[str, ...]] = ("nearest", "farthest", "count")
    answer_names: ClassVar[tuple[str, ...]] = ANSWERS

    def __post_init__(self) -> None:
        super().__post_init__()
        questions = as_numbers("questions", self.questions, ("n", "questions", "width"))
        check_length("questions", questions, len(self))
        width = len(COLOURS) + len(self.kind_names)
        if questions.shape[-1] != width:
            raise SrprError(
                f"The questions must be {width} wide, not {questions.shape[-1]}. "
                "load_sort_of_clevr converts the public generator's, which are 11 or 18 wide."
            )
        if not all(is_one_hot(half) for half in np.split(questions, [len(COLOURS)], axis=-1)):
            raise SrprError("Each question must be a one-hot colour, followed by a one-hot kind.")
        answers = as_numbers("answers", self.answers, ("n", "questions"))
        if answers.shape != questions.shape[:2]:
            raise SrprError(f"The answers must have the questions' shape, {questions.shape[:2]}, not {answers.shape}.")
        check_whole("answers", answers, len(self.answer_names))
        self._set(questions=questions, answers=answers.astype(int, copy=False))

    @property
    def kinds(self) -> Int[np.ndarray, "n questions"]:
        """Each question's number in `kind_names`."""
        return self.questions[..., len(COLOURS) :].argmax(-1)

    @property
    def subjects(self) -> Int[np.ndarray, "n questions"]:
        """The number in `COLOURS` of the object that each question is about."""
        return self.questions[..., : len(COLOURS)].argmax(-1)

    @property
    def relational(self) -> Bool[np.ndarray, "n questions"]:
        """Which questions are relational."""
        return np.isin(self.kind_names, self.relational_kinds)[self.kinds]

    def quiz(self, width: int | None = None) -> Quiz:
        """The questions and their answers. Each half and each kind of question gets a score of its own.

        Args:
            width: of the questions that the model knows, if that should be checked.
        """
        if width and width != self.questions.shape[-1]:
            raise SrprError(f"These questions are {self.questions.shape[-1]} wide, but the model's are {width}.")
        kinds = self.kinds
        relational = np.isin(self.kind_names, self.relational_kinds)[kinds]
        groups = {"nonrelational": ~relational, "relational": relational}
        groups |= {name: kinds == number for number, name in enumerate(self.kind_names)}
        return Quiz(self.questions, self.answers.astype(np.int32), self.answer_names, kinds, groups)

    def describe(self, scene: int, question: int) -> tuple[str, str]:
        """A question and its answer, in words.

        Args:
            scene: the scene's number.
            question: the question's number within the scene.
        """
        one = self[np.array([scene])]
        kind = self.kind_names[one.kinds[0, question]]
        colour = list(COLOURS)[one.subjects[0, question]]
        return self.wording[kind].format(colour), self.answer_names[one.answers[0, question]]

    @classmethod
    def encode(
        cls, colours: Int[np.ndarray, "n questions"], kinds: Int[np.ndarray, "n questions"]
    ) -> Float[np.ndarray, "n questions question_width"]:
        """Questions as a model reads them.

        Args:
            colours: of the objects asked about, as numbers into `COLOURS`.
            kinds: numbers into `kind_names`.
        """
        one_hot_colours = np.eye(len(COLOURS), dtype=np.float32)[colours]
        one_hot_kinds = np.eye(len(cls.kind_names), dtype=np.float32)[kinds]
        return np.dstack([one_hot_colours, one_hot_kinds])

    @classmethod
    def drawn(
        cls,
        centres: Int[np.ndarray, "n 6 2"],
        shapes: Int[np.ndarray, "n 6"],
        questions: Float[np.ndarray, "n questions question_width"],
        answers: Int[np.ndarray, "n questions"],
        rng: np.random.Generator,
    ) -> Self:
        """Scenes of these objects on black, with their masks and true slots.

        Args:
            centres: each object's (x, y), in the order of `COLOURS`.
            shapes: each object's number in `SHAPES`, in the same order.
            questions: as `encode` gives them.
            answers: numbers into `answer_names`.
            rng: shuffles the objects, so that a slot's place says nothing of its colour.
        """
        colours = np.argsort(rng.random((len(centres), MAX_OBJECTS)), axis=1)
        centres = np.take_along_axis(centres, colours[..., None], axis=1)
        shapes = np.take_along_axis(shapes, colours, axis=1)
        masks = stamp(SIDE, SPRITES, shapes, centres - RADIUS)
        slots, factors = true_slots(centres, shapes, colours)
        images = paint(masks, PALETTE[colours])
        return cls(images=images, masks=masks, slots=slots, factors=factors, questions=questions, answers=answers)
