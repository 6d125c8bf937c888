"""The settings of `local_sa` and of `components`, which follow from a look at the images."""

from collections.abc import Sequence
from functools import cache

from cachetools import LRUCache, cached

from srpr.beyond.local.found import check_room
from srpr.beyond.local.local_slots import LocalSlots
from srpr.beyond.local.looks import widths_of_looks
from srpr.beyond.local.survey import LEAST_OBJECT_SIZE, SURVEYED, most_objects, survey, surveyed
from srpr.checks.errors import SrprError, check_choice
from srpr.checks.limits import MAX_SIDE
from srpr.core.autoencoder import Images
from srpr.core.sizes import SLOT_WIDTH
from srpr.data.task import Task
from srpr.data.tasks import generate
from srpr.experiments.slots import SHIPPED, images_fingerprint, load_slots
from srpr.parts.tables import ITERATIONS, SLOTS
from srpr.settings import PROFILES, Pretraining
from srpr.settings.pretrainings import local_slots
from srpr.settings.schema import Local

SHIPPED_LOCAL = {"loose": (0, 1, 2, 3), "sort_of_clevr": (0, 1, 2, 3), "tetrominoes": (0,), "sprites": (0,)}  # seeds
MAX_SLOTS = 64
_REMEMBERED = 64  # surveys


def check_sizes(slots: int, width: int, hint: float | None) -> None:
    """Refuse sizes that neither `local_sa` nor `components` can work with."""
    if slots > MAX_SLOTS:
        raise SrprError(f"There can be up to {MAX_SLOTS} slots, not {slots}.")
    if hint is not None and not LEAST_OBJECT_SIZE <= hint <= MAX_SIDE:
        raise SrprError(f"object_size is in pixels, from {LEAST_OBJECT_SIZE} to {MAX_SIDE}, not {hint}.")
    widths_of_looks(width)


@cached(LRUCache(_REMEMBERED), key=lambda images, slots, hint: (images_fingerprint(surveyed(images)), slots, hint))
def survey_once(images: Images, slots: int, hint: float | None) -> Local:
    """`survey`, which every experiment on the same images would repeat."""
    check_sizes(slots, SLOT_WIDTH, hint)
    return survey(images, slots, hint)


@cached(LRUCache(_REMEMBERED), key=lambda images, limit, hint: (images_fingerprint(images), limit, hint))
def _most_objects_once(images: Images, limit: int, hint: float | None) -> int:
    return most_objects(images, limit, hint)


def slots_for(sets: Sequence[Images], hint: float | None = None, chosen: int | None = None) -> int:
    """The number of slots for some sets of images: 8, or one for each object of the fullest.

    A `chosen` number holds if it is enough. Where objects touch, only those that are certain count against it.
    """
    check_sizes(chosen or SLOTS, SLOT_WIDTH, hint)
    most = max(_most_objects_once(images, chosen or MAX_SLOTS + 1, hint) for images in sets)
    if most > MAX_SLOTS:
        raise SrprError(
            f"Some images have more than {MAX_SLOTS} objects, and there can be no more slots than that. "
            'Use encoder="cnn", or a pretrained network through srpr.Frozen.'
        )
    slots = chosen or max(SLOTS, most)
    check_room(most, slots)
    return slots


@cache
def _unlabelled(task: str) -> Images:
    return generate(task, SURVEYED, 0, "train").images


def surveyed_images(task: Task) -> Images:
    """The images by which a task's objects are measured: its dataset's unlabelled ones, or else a user's own."""
    if task.dataset and task.dataset.unlabelled and not task.fingerprint:
        return _unlabelled(task.dataset.unlabelled)
    return task.sample.pictures


def on_generated(profile: str, task: str, seed: int, hint: float | None = None, **sizes: int) -> Pretraining:
    """`local_sa` for the images of a named task. `sizes` are those of `EncoderSizes`."""
    settings = PROFILES[profile]
    sizes = {"slots": SLOTS, "iterations": ITERATIONS} | sizes
    local = survey_once(_unlabelled(task), sizes["slots"], hint)
    return local_slots(task, settings.local_slot_scenes, local, settings.local_slot_steps, seed, **sizes)


def on_given(
    name: str, images: Images, n: int, steps: int, seed: int, hint: float | None = None, **sizes: int
) -> Pretraining:
    """`local_sa` for `n` images of a user's, for which `images` stand."""
    side = min(images.shape[1:3])
    if hint and hint > side:
        raise SrprError(f"An object of {hint:g} pixels does not fit an image with a side of {side}.")
    sizes = {"slots": SLOTS, "iterations": ITERATIONS} | sizes
    settings = local_slots(name, n, survey_once(images, sizes["slots"], hint), steps, seed, **sizes)
    return settings.changed(data=images_fingerprint(images), shape=images.shape[1:3])


def pretrained_local(dataset: str = "loose", seed: int = 0) -> LocalSlots:
    """A `local_sa` that ships with srpr.

    Args:
        dataset: It learned from "loose" scenes of the Relations Game, "sort_of_clevr", "tetrominoes" or "sprites".
        seed: From 0 to 3 for the first two, and 0 for the others.
    """
    check_choice("dataset", dataset, SHIPPED_LOCAL)
    check_choice("seed", seed, SHIPPED_LOCAL[dataset])
    return load_slots(SHIPPED.at(on_generated("cpu", dataset, seed)))
