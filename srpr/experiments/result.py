"""A finished experiment: its trained model, and its numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import ArrayLike, Int

from srpr.data.scenes import LabelledScenes, Scenes
from srpr.data.task import Task
from srpr.data.tasks import TASKS
from srpr.data.user_data import Source, TaskScenes, read
from srpr.errors import SrprError
from srpr.experiments import resolve
from srpr.experiments.experiment import Experiment
from srpr.experiments.inputs import Reading
from srpr.models.network import Network
from srpr.store.runs import Run
from srpr.training.curriculum import Examples, evaluation_size, predict

_OF_STAGE_1 = ("accuracy", "validation_accuracy", "live_units")


def metrics_of(runs: Sequence[Run]) -> dict[str, float]:
    """The last stage's metrics, with the first stage's accuracy and its live units."""
    first = runs[0].record["metrics"]
    last = runs[-1].record["metrics"]
    earlier = {f"stage1_{name}": first[name] for name in _OF_STAGE_1 if name in first}
    return {"accuracy": last["accuracy"]} | earlier | last


@dataclass(frozen=True, repr=False)
class Result:
    """What `srpr.run` and `srpr.load` return.

    Args:
        experiment: What was asked for.
        model: The final network.
        stage1_model: The same, with stage 1's task MLP.
        pretraining: Slot Attention's run, if there is one.
        runs: The folder of each stage.
        stages: A `Stage1`, and then any `Stage2`. The default is the experiment's, as for `tasks`.
        tasks: The task of each stage, with any scenes of the user's. It is None where those are not at hand.
        by_row: See `as_scored`.
    """

    experiment: Experiment
    model: Network
    stage1_model: Network
    pretraining: Run | None
    runs: tuple[Run, ...]
    stages: tuple[Any, ...] = ()
    tasks: tuple[Task | None, ...] = ()
    by_row: bool = False

    def __post_init__(self) -> None:
        if not self.stages:
            object.__setattr__(self, "stages", resolve.stages(self.experiment, self.experiment.tasks))
            object.__setattr__(self, "tasks", self.experiment.tasks)

    def __repr__(self) -> str:
        e = self.experiment
        sources = "".join(f"\n  {line}" for line in self.sources) if any(stage.data for stage in self.stages) else ""
        name = f"{e.encoder} {e.reasoner} on {e.benchmark_name}, {e.profile} seed {e.seed}"
        if self.shipped:
            name += ", from a shipped run"
        return f"Result({name}: {self.metrics}{sources})"

    @property
    def shipped(self) -> bool:
        """Whether it rests on one of the trained runs that ship with srpr, and so was not wholly trained here."""
        return any(run.shipped for run in (self.pretraining, *self.runs) if run)

    @property
    def sources(self) -> list[str]:
        """For each stage, which scenes it was trained and tested on."""
        lines = []
        for number, (stage, run) in enumerate(zip(self.stages, self.runs, strict=True), start=1):
            shapes = run.record["shapes"]
            line = f"stage {number}, {stage.task}: {'your scenes' if stage.data else 'generated scenes'}"
            if "train_scenes" in shapes:
                line += f", {shapes['train_scenes']:,} to train on and {shapes['test_scenes']:,} to test"
            lines.append(line)
        return lines

    @cached_property
    def slots(self) -> Any:
        """The frozen model that finds the objects, if the encoder has one. Its `segment` shows them."""
        return self._reading.slots()

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The names of the final model's answers. `predict` gives numbers into them."""
        names = self.runs[-1].record["shapes"].get("answers")
        return tuple(names or TASKS[self.stages[-1].task].sample.quiz().answer_names)

    @cached_property
    def as_scored(self) -> "Result":
        """The same, but drawing Slot Attention's first slots as its runs did, so that `evaluate` repeats `metrics`.

        On srpr's own tasks, the runs draw them by a scene's row. `predict` and `evaluate` draw them by its pixels.
        """
        return replace(self, by_row=not self.stages[0].own_task)

    @cached_property
    def stage1(self) -> "Result":
        """The result as it stood after stage 1, to score and to predict that stage's task."""
        return replace(self, model=self.stage1_model, runs=self.runs[:1], stages=self.stages[:1], tasks=self.tasks[:1])

    @property
    def metrics(self) -> dict[str, float]:
        """Accuracies in percent, on test scenes unless the name says validation."""
        return metrics_of(self.runs)

    @property
    def seconds(self) -> float:
        """The time that its stages took, with data, compilation and the control, but without pretraining."""
        return round(sum(run.record["seconds"] for run in self.runs), 1)

    @property
    def curves(self) -> pd.DataFrame:
        """Training loss and accuracy, by stage and step."""
        return pd.concat([run.curve.assign(stage=stage) for stage, run in enumerate(self.runs, 1)], ignore_index=True)

    def examples(self, data: Source) -> Examples:
        """`data` as `model` reads it: inputs, questions and answers."""
        return self._examples(self._labelled(data))

    def predict(self, data: Source | Scenes | ArrayLike) -> Int[np.ndarray, "n *questions"]:
        """The final model's answers, as numbers into `classes`, in the shape of the scenes' `labels` or `answers`.

        Args:
            data: Scenes or a path. Where the task asks one question, bare images will do, or bare vectors for "gt".
        """
        scenes = read(data, self.stages[-1].task) if isinstance(data, TaskScenes | str | PathLike) else self._bare(data)
        answers = self._answers(scenes)
        return answers[:, 0] if isinstance(scenes, LabelledScenes) else answers

    def evaluate(self, data: Source) -> dict[str, float]:
        """The final model's accuracy on some scenes, or on a path, of its last task."""
        scenes = self._labelled(data)
        return scenes.quiz().scores(self._answers(scenes))

    @property
    def _reading(self) -> Reading:
        return Reading.of(self.stages[0], self.pretraining)._replace(by_row=self.by_row)

    @property
    def _question_width(self) -> int:
        return self.runs[-1].record["shapes"]["question"]

    def _answers(self, scenes: TaskScenes) -> Int[np.ndarray, "n questions"]:
        return predict(self.model, self._examples(scenes), evaluation_size(self.stages[0]))

    def _labelled(self, data: Source) -> TaskScenes:
        scenes = read(data, self.stages[-1].task)
        self._check_kind(scenes)
        return scenes.with_classes(self.classes) if isinstance(scenes, LabelledScenes) else scenes

    def _check_kind(self, scenes: TaskScenes) -> None:
        task = self.tasks[-1] or (None if self.stages[-1].own_task else TASKS[self.stages[-1].task])
        if task and type(scenes) is not type(task.sample):
            raise SrprError(
                f"The data for {task.name} must be {type(task.sample).__name__}, not {type(scenes).__name__}."
            )

    def _bare(self, data: Scenes | ArrayLike) -> LabelledScenes:
        if self._question_width > 1:
            raise SrprError(f"{self.stages[-1].task} asks several questions, so bare images do not say what to answer.")
        if not isinstance(data, Scenes):
            data = Scenes(images=data) if self._reading.encoder == "pixels" else Scenes(slots=data)  # pyright: ignore
        return LabelledScenes(images=data.images, slots=data.slots, labels=np.zeros(len(data), int))

    def _examples(self, scenes: TaskScenes) -> Examples:
        self._check_kind(scenes)
        if self.slots and scenes.images is not None and not self.by_row:
            self.slots.warn_if_foreign(scenes.images)
        data = self._reading.examples(scenes, self.slots, self._question_width)
        wanted = tuple(self.runs[0].record["shapes"]["scene"])
        if data.inputs.shape[1:] != wanted:
            what = "images" if self._reading.encoder == "pixels" else "slots"
            raise SrprError(f"This model reads {what} of shape (n, {str(wanted)[1:]}, not {data.inputs.shape}.")
        return data
