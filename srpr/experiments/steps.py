"""The frozen step, which turns scenes into the arrays that an encoder reads. It runs once, before any training.

A new one is a class here, and a line in `STEPS`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Shaped

from srpr.beyond.extensions import EXTENSIONS
from srpr.beyond.local.components import Components
from srpr.beyond.pretrained_slots import redrawing_problem
from srpr.checks.errors import SrprError
from srpr.checks.preprocessing import Shape
from srpr.core.autoencoder import Images
from srpr.core.scenes import Scenes
from srpr.core.sizes import EncoderSizes
from srpr.data.task import Task
from srpr.data.user_data import Split, fingerprint_of
from srpr.experiments import local
from srpr.experiments.choices import Choices
from srpr.experiments.frozen import Frozen
from srpr.experiments.slots import Pretrained, images_fingerprint, load_slots, pretrained
from srpr.experiments.witness import Witness
from srpr.parts.own import code_of
from srpr.settings import PROFILES, Pretraining, Recipe, Stage1, pretraining
from srpr.settings.own import OwnPart
from srpr.settings.pretrainings import Kind, on_own_images
from srpr.store.runs import Run

_LOCAL_SIZES = {"slots", "slot_width", "iterations"}
_RESCALED = 1.4  # objects that are this many times larger or smaller look like others to the slots
_latest: dict[tuple[str | None, str], np.ndarray] = {}  # what a `Frozen` gave for the last run's scenes


def new_image_shape(task: Task) -> Shape | None:
    """The height and width of a user's images, unless they stand in for generated ones of the same size."""
    if task.is_ours or task.sample.images is None:
        return None
    height, width = task.sample.pictures.shape[1:3]
    return None if task.dataset and task.dataset.shape == (height, width) else (height, width)


def scenes_at_hand(task: Task) -> list[Scenes]:
    """Each set of a task's scenes. Where they are yet to be generated, a sample stands for them."""
    if task.given:
        return [task.given.train, *task.given.held_out.values()]
    return [task.sample, *task.more_tests.values()]  # pyright: ignore[reportReturnType]


@dataclass(frozen=True)
class Step:
    """The pixels, as they are. The other steps change what they need to."""

    reads: ClassVar[str] = "images"  # the field of the scenes
    any_size: ClassVar[bool] = False  # whether the sets of one run may differ in that field's shape
    pretrains: ClassVar[bool] = False
    cached_from: ClassVar[float] = math.inf  # scenes. Fewer are worked out faster than they are read from the disk

    def planned_pretraining(self, chosen: Choices, task: Task, recipe: Recipe) -> Pretraining | None:
        """Its pretraining, as far as that can be said without a look at the images."""
        return None

    def completed(self, settings: Stage1, chosen: Choices, tasks: Sequence[Task]) -> Stage1:
        """The settings, with whatever follows from a look at the stages' images."""
        return settings

    def sizes(self, recipe: Recipe) -> tuple:
        """Those of the recipe's sizes that `model` needs."""
        return ()

    def model(self, sizes: tuple, run: Run | None) -> Any:
        """The frozen model that finds the objects, if there is one: a `SlotAutoencoder` or an `ObjectFinder`."""
        return run and load_slots(run)

    def encode(self, model: Any, scenes: Scenes, by_row: bool) -> Shaped[np.ndarray, "n *scene"]:
        """The arrays. `by_row` is that of `SlotAutoencoder.segment`."""
        content = self.content(scenes)
        return model.objects(content, by_row=by_row) if model else content

    def problem(self, model: Any, images: Images, trained_on: Shape | None) -> str | None:
        """Why `model` does not suit these images, if it does not."""
        return None

    def content(self, scenes: Scenes, task: str = "these scenes") -> Shaped[np.ndarray, "n *scene"]:
        """The field that it reads, with a row for each picture."""
        if scenes.images is None:
            raise SrprError(f'The data for {task} has no images. Use encoder="gt".')
        return scenes.pictures


class Properties(Step):
    """The true properties of each object."""

    reads = "slots"

    def content(self, scenes: Scenes, task: str = "these scenes") -> Shaped[np.ndarray, "n *scene"]:
        if scenes.slots is None:
            raise SrprError(f'The data for {task} has no ground-truth slots. Use encoder="cnn" or "sa".')
        return scenes.slots


class SlotAttention(Step):
    """What a pretrained Slot Attention finds. srpr's serves the scenes of its dataset, and others get their own."""

    pretrains = True
    cached_from = 1000

    def planned_pretraining(self, chosen: Choices, task: Task, recipe: Recipe) -> Pretraining:
        if new_image_shape(task) or not (task.dataset and task.dataset.pretrained_on):
            return self._on_its_images(chosen, task, recipe, fingerprint="")
        kind: Kind = "small"
        for name in chosen.extensions:
            kind = EXTENSIONS[name].slots_kind or kind
        return self._as_chosen(pretraining(chosen.profile, task.dataset.name, chosen.seed, kind), chosen, recipe)

    def completed(self, settings: Stage1, chosen: Choices, tasks: Sequence[Task]) -> Stage1:
        task = tasks[0]
        planned = settings.pretraining
        if planned is None or isinstance(chosen.encoder, Pretrained):
            return settings
        images = task.sample.pictures
        is_on_ours = planned.data is None
        if is_on_ours and (task.train is None or not redrawing_problem(pretrained(planned.dataset), images)):
            return settings
        own = self._on_its_images(chosen, task, settings.recipe, images_fingerprint(images))
        return settings.changed(pretraining=own)

    def _on_its_images(self, chosen: Choices, task: Task, recipe: Recipe, fingerprint: str) -> Pretraining:
        images = task.sample.pictures
        shape = (len(images) if task.given else recipe.scenes, *images.shape[1:])
        steps = PROFILES[chosen.profile].own_slot_steps
        return self._as_chosen(on_own_images(task.name, shape, fingerprint, steps, chosen.seed), chosen, recipe)

    def _as_chosen(self, settings: Pretraining, chosen: Choices, recipe: Recipe) -> Pretraining:
        sizes = recipe.model_dump(include=set(EncoderSizes.model_fields))
        return settings.changed(schedule=settings.schedule.changed(**chosen.pretraining), **sizes)

    def problem(self, model: Any, images: Images, trained_on: Shape | None) -> str | None:
        return redrawing_problem(model, images)


class _Finder(Step):
    """What `local_sa` and `components` share: they take images of any size, whose objects have the usual one."""

    any_size = True
    cached_from = 1000

    def _with_enough_slots(self, recipe: Recipe, chosen: Choices, tasks: Sequence[Task]) -> Recipe:
        fixed = recipe.slots if "slots" in chosen.recipe or isinstance(chosen.encoder, Pretrained) else None
        images = [scenes.pictures for task in tasks if fixed or not task.is_ours for scenes in scenes_at_hand(task)]
        return recipe.changed(slots=local.slots_for(images, recipe.object_size, fixed)) if images else recipe

    def problem(self, model: Any, images: Images, trained_on: Shape | None) -> str | None:
        if trained_on is None or images.shape[1:3] == trained_on:
            return None
        size = local.survey_once(images, model.slot_shape[0], None).object_size
        is_larger = max(images.shape[1:3]) > max(trained_on)
        times = size / model.object_size if is_larger else model.object_size / size
        if times < _RESCALED:
            return None
        return (
            f"The objects in these images are about {size:g} pixels wide, and this model reads objects of "
            f"{model.object_size:g}. Resize the images, as srpr.load_scenes(path, size={trained_on}) does."
        )


class LocalSlotAttention(_Finder):
    """What `local_sa` finds."""

    pretrains = True

    def completed(self, settings: Stage1, chosen: Choices, tasks: Sequence[Task]) -> Stage1:
        recipe = self._with_enough_slots(settings.recipe, chosen, tasks)
        if isinstance(chosen.encoder, Pretrained):
            return settings
        task = tasks[0]
        sizes = recipe.model_dump(include=_LOCAL_SIZES)
        if task.dataset and self._ours_suit(task, recipe.slots):
            found = local.on_generated(
                chosen.profile, task.dataset.unlabelled, chosen.seed, recipe.object_size, **sizes
            )
        else:
            n = len(task.sample.pictures) if task.given else recipe.scenes
            steps = PROFILES[chosen.profile].local_slot_steps
            found = local.on_given(task.name, task.sample.pictures, n, steps, chosen.seed, recipe.object_size, **sizes)
        found = found.changed(schedule=found.schedule.changed(**chosen.pretraining))
        return settings.changed(recipe=recipe, pretraining=found)

    def _ours_suit(self, task: Task, slots: int) -> bool:
        """Whether slots that learned from its dataset's generated images suit a task's."""
        if not (task.dataset and task.dataset.unlabelled) or new_image_shape(task):
            return False
        if task.train is None:
            return True
        ours = local.pretrained_local(task.dataset.unlabelled)
        return slots <= ours.slot_shape[0] and not redrawing_problem(ours, task.sample.pictures)

    def problem(self, model: Any, images: Images, trained_on: Shape | None) -> str | None:
        return super().problem(model, images, trained_on) or redrawing_problem(model, images)


class Regions(_Finder):
    """What `components` finds."""

    def completed(self, settings: Stage1, chosen: Choices, tasks: Sequence[Task]) -> Stage1:
        recipe = self._with_enough_slots(settings.recipe, chosen, tasks)
        measured = local.survey_once(local.surveyed_images(tasks[0]), recipe.slots, recipe.object_size)
        return settings.changed(recipe=recipe.changed(object_size=measured.object_size))

    def sizes(self, recipe: Recipe) -> tuple:
        return recipe.slots, recipe.slot_width, recipe.size("object_size")

    def model(self, sizes: tuple, run: Run | None) -> Components:
        return Components(*sizes)


@dataclass(frozen=True)
class UsersFunction(Step):
    """What a `Frozen` function gives. Its fingerprint stands for it."""

    any_size = True

    fingerprint: str | None
    part: OwnPart = field(repr=False, compare=False)

    def identified(self, settings: Stage1, splits: Sequence[Split]) -> Stage1:
        """The settings, with a hash of what the function gives for every set of scenes of every stage."""
        frozen: Frozen = code_of(self.part)
        if settings.pretraining:
            self.part.witness.check()
        _latest.clear()
        sets = [scenes.pictures for split in splits for scenes in (split.test, *split.held_out.values(), split.train)]
        pictures = {images_fingerprint(some): some for some in sets}
        found = {}
        for name, some in pictures.items():
            found[name] = frozen.read_once(frozen.objects, some)
            found[name].setflags(write=False)
            shapes = {pictures[name].shape[1:3]: objects.shape[1:] for name, objects in found.items()}
            if len({objects.shape[1:] for objects in found.values()}) > 1:
                raise SrprError(f"{frozen} must give one shape for all these sizes of image, and gives {shapes}.")

        fingerprint = fingerprint_of(found.values())
        _latest.update({(fingerprint, name): objects for name, objects in found.items()})
        if settings.pretraining:  # slots have the witness of their backbone
            witness = self.part.witness
            version = settings.pretraining.changed(seed=0).digest
        else:
            witness = Witness.of(frozen, [(pictures[name], objects) for name, objects in found.items()])
            version = fingerprint_of([found[images_fingerprint(splits[0].test.pictures)]])  # no seed changes these
        encoder = self.part.changed(fingerprint=fingerprint, witness=witness)
        return settings.changed(encoder=encoder, code=fingerprint, version=version)

    def model(self, sizes: tuple, run: Run | None) -> None:
        """Any slots on a backbone are within the function."""

    def encode(self, model: Any, scenes: Scenes, by_row: bool) -> Shaped[np.ndarray, "n *scene"]:
        pictures = self.content(scenes)
        if (key := (self.fingerprint, images_fingerprint(pictures))) in _latest:
            return _latest[key]
        frozen: Frozen = code_of(self.part)
        self.part.witness.check()
        return frozen.objects(pictures)


STEPS = {
    "gt": Properties(),
    "sa": SlotAttention(),
    "local_sa": LocalSlotAttention(),
    "components": Regions(),
}


def step_of(encoder: str | OwnPart) -> Step:
    """The step that feeds an encoder. One that has no line in `STEPS` reads the pixels."""
    if isinstance(encoder, str):
        return STEPS.get(encoder, Step())
    return UsersFunction(encoder.fingerprint, encoder) if encoder.is_frozen else Step()
