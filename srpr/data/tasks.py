"""One view of both datasets for training: any task by name, as questions and answers."""

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.data.relations_game import relations_game
from srpr.data.scenes import LabelledScenes
from srpr.data.sort_of_clevr import SortOfClevr, sort_of_clevr
from srpr.errors import SrprError

TaskScenes = LabelledScenes | SortOfClevr


def generate(task: str, n: int, seed: int, split: str) -> TaskScenes:
    """Scenes of "sort_of_clevr", or of any Relations Game task on pentominoes."""
    return sort_of_clevr(n, seed, split) if task == "sort_of_clevr" else relations_game(task, n, seed, split=split)


def question_width(scenes: TaskScenes) -> int:
    """How many numbers a question about these scenes takes."""
    return scenes.questions.shape[-1] if isinstance(scenes, SortOfClevr) else int(scenes.tasks.max()) + 1


def questions(scenes: TaskScenes, width: int) -> Float[np.ndarray, "n questions width"]:
    """Each scene's questions. The Relations Game asks one: its task, one-hot."""
    if question_width(scenes) > width:
        raise SrprError(f"These scenes ask {question_width(scenes)} different tasks, but the model knows {width}.")
    return scenes.questions if isinstance(scenes, SortOfClevr) else np.eye(width, dtype=np.float32)[scenes.tasks, None]


def answers(scenes: TaskScenes) -> Int[np.ndarray, "n questions"]:
    """The right answer to each question."""
    return (scenes.answers if isinstance(scenes, SortOfClevr) else scenes.labels[:, None]).astype(np.int32)


def easy_row_matching(scenes: TaskScenes) -> Bool[np.ndarray, " n"]:
    """The scenes with a row of three identical objects. There the label is just: are both rows like that?"""
    assert scenes.slots is not None
    by_row = np.take_along_axis(scenes.slots, np.argsort(scenes.slots[..., 1:2], axis=1), axis=1)
    looks = by_row[..., 2:].reshape(len(scenes), 2, 3, -1)
    return np.asarray((looks == looks[:, :, :1]).all((2, 3)).any(1))


def best_guess(train: SortOfClevr, test: SortOfClevr) -> Int[np.ndarray, "n questions"]:
    """For each test question, the commonest training answer to its kind: the best that a blind model can do."""
    kinds = train.kinds
    commonest = np.array([np.bincount(train.answers[kinds == kind], minlength=1).argmax() for kind in range(6)])
    return commonest[test.kinds]
