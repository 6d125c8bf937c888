"""A finished experiment: its trained model, and its numbers."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import ArrayLike, Float, Int
from scipy.special import softmax

from srpr.beyond.pretrained_slots import POOR_REDRAWING
from srpr.checks.arrays import listed
from srpr.checks.errors import SrprError, SrprWarning
from srpr.checks.preprocessing import Preprocessing
from srpr.core.loss import Examples
from srpr.core.network import Network, by_picture
from srpr.core.scenes import LabelledScenes, Scenes
from srpr.core.scoring import answer_logits, scenes_at_once
from srpr.data.loaders import needs_reading
from srpr.data.task import Task
from srpr.data.tasks import TASKS, UserData, with_data
from srpr.data.user_data import Source, TaskScenes, read
from srpr.experiments import new_pictures, resolve
from srpr.experiments.experiment import Experiment
from srpr.experiments.export import NEEDED, export
from srpr.experiments.inputs import Reading
from srpr.store.runs import Run

Unlabelled = Source | Scenes | ArrayLike | Iterable[Any]
_OF_STAGE_1 = ("accuracy", "validation_accuracy", "live_units")
_TRIAL_STEPS = 50  # a shorter run, such as the smoke profile's, only shows that the code works
_STANDARD_ERRORS = 2  # by which a score must pass its control's


def metrics_of(runs: Sequence[Run]) -> dict[str, float]:
    """The last stage's metrics, with the first stage's accuracies and its live units."""
    record = runs[0].record
    last = runs[-1].record["metrics"]
    further = [f"{name}_accuracy" for name in record["shapes"].get("more_tests", []) if len(runs) > 1]
    names = [name for name in (*_OF_STAGE_1, *further) if name in record["metrics"]]
    earlier = {f"stage1_{name}": record["metrics"][name] for name in names}
    return {"accuracy": last["accuracy"]} | earlier | last


def _weakness(run: Run) -> str | None:
    record = run.record
    settings = record["settings"]
    metrics = record["metrics"]
    if (settings.get("recipe") or settings["schedule"])["steps"] < _TRIAL_STEPS:
        return None
    if metrics.get("unexplained", 0) > POOR_REDRAWING:
        return (
            f"The slots of {run.folder.name} cannot redraw their own images: their error is "
            f"{metrics['unexplained']:.0%} of the images' variance. Try more steps, more slots or another object_size."
        )
    if "control_accuracy" not in metrics:
        return None
    control = metrics["control_accuracy"]
    scenes = record["shapes"].get("test_scenes", settings["recipe"]["test_scenes"])
    if metrics["accuracy"] > control + _STANDARD_ERRORS * sqrt(control * (100 - control) / scenes):
        return None
    return (
        f"{run.folder.name} is no better than its control: {metrics['accuracy']:.1f}% against {control:.1f}%, on "
        f"{scenes:,} test scenes. So its score does not show that training taught it anything."
    )


def warn_if_poor(runs: Sequence[Run]) -> None:
    """Warn of slots that cannot redraw their images, and of a stage that is no better than its control."""
    for run in runs:
        if weakness := _weakness(run):
            warnings.warn_explicit(weakness, SrprWarning, "srpr", 0)  # unlike `warn`, it is shown each time


@dataclass(frozen=True, repr=False)
class Result:
    """What `srpr.run` and `srpr.load` return.

    Args:
        experiment: What was asked for.
        model: The final network.
        stage1_model: The same, with stage 1's task MLP.
        pretraining: Slot Attention's run, if there is one.
        runs: The folder of each stage.
        stages: A `Stage1`, and then any `Stage2`.
        tasks: The task of each stage, on the very scenes that it read. It is None where those are not at hand.
        by_row: See `as_scored`.
    """

    experiment: Experiment
    model: Network
    stage1_model: Network
    pretraining: Run | None
    runs: tuple[Run, ...]
    stages: tuple[Any, ...]
    tasks: tuple[Task | None, ...]
    by_row: bool = False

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
        for number, (stage, task, run) in enumerate(zip(self.stages, self.tasks, self.runs, strict=True), start=1):
            shapes = run.record["shapes"]
            is_yours = stage.own_task or not shapes.get("generated", not stage.data)
            line = f"stage {number}, {stage.task}: {'your scenes' if is_yours else 'generated scenes'}"
            if "train_scenes" in shapes:
                line += f", {shapes['train_scenes']:,} to train on and {shapes['test_scenes']:,} to test"
            if copies := task.given.copies if task and task.given else shapes.get("copies"):
                line += f"; {copies:,} copies of held-out scenes were left out of training"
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

    def last_task(self, data: UserData = None) -> Task:
        """The last stage's task, on the scenes that it read. `data` is what `srpr.run` was given, if they are gone."""
        stage = self.stages[-1]
        if data is None:
            task = self.tasks[-1]
            if task is None:
                raise SrprError(
                    "This model was trained on your own scenes. Pass their Task to srpr.load, after the folder, or "
                    "pass the same `data` as to srpr.run."
                )
            return task
        given = with_data(self.experiment.tasks, data)[: len(self.stages)]
        task = resolve.tasks_behind(self.stages, given)[-1]
        if task is None:
            raise SrprError(
                f"These are not the scenes that this model learned {stage.task} from. Leave `data` out, or pass what "
                "srpr.run was given."
            )
        return task

    def examples(self, data: Source) -> Examples:
        """`data` as `model` reads it: inputs, questions and answers."""
        return self._examples(self._labelled(data))

    def probabilities(self, data: Unlabelled) -> Float[np.ndarray, "n *questions classes"]:
        """The final model's probability for each of its `classes`, for each scene and any questions of its own.

        Args:
            data: Scenes, or what `srpr.load_scenes` can read, which is read as the training pictures were. Where the
                task asks one question, an array of images will do, or one of vectors for "gt". A model that chooses
                among panels takes any number of them in an array, and numbers those of a strip from the left.
        """
        return softmax(self._logits(data), axis=-1)

    def predict(self, data: Unlabelled) -> Int[np.ndarray, "n *questions"]:
        """The final model's answers, as numbers into `classes`, in the shape of the scenes' `labels` or `answers`.

        Args:
            data: As for `probabilities`.
        """
        return self._logits(data).argmax(-1)

    def evaluate(self, data: Source) -> dict[str, float]:
        """The final model's accuracy on some scenes, or on a path, of its last task.

        Where their file has a test split, or else a validation split, only that is scored.
        """
        scenes = self._labelled(data)
        if scenes.splits is not None:
            scenes = scenes.split("test") or scenes.split("validation") or scenes
        return scenes.quiz().scores(self._logits_of(scenes).argmax(-1))

    def segment(self, data: Unlabelled) -> Any:
        """What `slots` find in some pictures: their masks, their attention and the redrawn images.

        Args:
            data: As for `probabilities`. Each panel counts as a picture.
        """
        if self.slots is None:
            raise SrprError(f'The encoder {self.experiment.encoder} has no slots to show. Try encoder="local_sa".')
        return self.slots.segment(self._reading.step.content(self._scenes(data)))

    def export(self, folder: str | PathLike[str]) -> Path:
        """Copy all that the model needs into one new folder, which `srpr.load` opens on any machine.

        Args:
            folder: A new or empty one, or one in which this export was begun. It gets no pictures, and no code.
        """
        target = export([run for run in (self.pretraining, *self.runs) if run], folder)
        folders = [*(target / NEEDED / run.folder.name for run in self.runs[:-1]), target]
        for copy, task in zip(folders, self.tasks, strict=True):
            new_pictures.remember(Run(copy), new_pictures.of_task(task))  # a later run may have changed the store's
        return target

    @property
    def _reading(self) -> Reading:
        return Reading.of(self.stages[0], self.pretraining)._replace(by_row=self.by_row)

    @property
    def _question_width(self) -> int:
        return self.runs[-1].record["shapes"]["question"]

    def _image_shape(self, stage: int) -> tuple[int, int] | None:
        """Of the images that a stage was trained on. Not every record says it, but the rest of the run may."""
        shapes = self.runs[stage].record["shapes"]
        if shapes.get("image"):
            return tuple(shapes["image"])
        task = self.tasks[stage]
        if task:
            return None if task.sample.images is None else task.sample.pictures.shape[1:3]
        scene = self.runs[0].record["shapes"]["scene"]
        if len(scene) == 3:
            return scene[0], scene[1]
        pretraining = self.stages[0].pretraining
        return pretraining and pretraining.shape

    @cached_property
    def _preprocessing(self) -> Preprocessing | None:
        """How the last stage's training pictures were read."""
        how = new_pictures.of_task(self.tasks[-1]) or new_pictures.stored(self.runs[-1])
        return how and replace(how, keeps_scale=self._reading.step.any_size and self.slots is not None)

    def _scenes(self, data: Any, labelled: bool = False) -> Scenes:
        data = listed(data)
        if self._reading.step.reads == "slots" and not isinstance(data, Scenes) and not needs_reading(data):
            return Scenes(slots=data)
        panels = self.runs[-1].record["shapes"].get("panels")
        how = self._preprocessing or new_pictures.without_record(data, self._image_shape(-1), panels)
        return new_pictures.new_scenes(data, how, labelled)

    def _logits(self, data: Unlabelled) -> Float[np.ndarray, "n *questions classes"]:
        given = self._scenes(data)
        scenes = read(given, self.stages[-1].task) if isinstance(given, TaskScenes) else self._bare(given)
        logits = self._logits_of(scenes)
        return logits[:, 0] if isinstance(scenes, LabelledScenes) else logits

    def _logits_of(self, scenes: TaskScenes) -> Float[np.ndarray, "n questions classes"]:
        return answer_logits(self.model, self._examples(scenes), scenes_at_once(self.stages[0].recipe))

    def _labelled(self, data: Source) -> TaskScenes:
        scenes = read(self._scenes(data, labelled=True), self.stages[-1].task)
        self._check_kind(scenes)
        return scenes.with_classes(self.classes) if isinstance(scenes, LabelledScenes) and not scenes.panels else scenes

    def _check_kind(self, scenes: TaskScenes) -> None:
        if self.model.chooses and not scenes.panels:
            raise SrprError(f"This model chooses among panels. Give it (n, panels, height, width, 3), not {scenes}.")
        if scenes.panels and not self.model.chooses:
            raise SrprError(f"This model reads one picture a scene, and these have {scenes.panels} panels.")
        task = self.tasks[-1] or (None if self.stages[-1].own_task else TASKS[self.stages[-1].task])
        if task and type(scenes) is not type(task.sample):
            raise SrprError(
                f"The data for {task.name} must be {type(task.sample).__name__}, not {type(scenes).__name__}."
            )

    def _bare(self, scenes: Scenes) -> LabelledScenes:
        if self._question_width > 1:
            raise SrprError(f"{self.stages[-1].task} asks several questions, so bare images do not say what to answer.")
        return LabelledScenes(images=scenes.images, slots=scenes.slots, labels=np.zeros(len(scenes), int))

    def _examples(self, scenes: TaskScenes) -> Examples:
        self._check_kind(scenes)
        reading = self._reading
        given = reading.step.content(scenes)
        if self.slots and not self.by_row:
            problem = reading.step.problem(self.slots, given, self._image_shape(0))
            if problem:
                raise SrprError(problem)
        data = reading.examples(scenes, self.slots, self._question_width)
        wanted = tuple(self.runs[0].record["shapes"]["scene"])
        found = by_picture(data.inputs, self.model.chooses).shape
        if found[1:] != wanted:
            what = reading.step.reads if len(found) == given.ndim else "objects"
            raise SrprError(f"This model reads {what} of shape (n, {str(wanted)[1:]}, not {found}.")
        return data
