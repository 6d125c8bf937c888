"""How long a run takes on one core: as long as the shipped run that is most like it took, scaled by their sizes."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from math import ceil, log, prod
from typing import NamedTuple

from srpr.data.tasks import DATASETS, TASKS
from srpr.experiments.shipped import TRAINED
from srpr.experiments.slots import SHIPPED
from srpr.models.convolution import map_side
from srpr.models.parts import encoder_part, reasoner_part
from srpr.paper.grids import LEARNED_EARLY, READS_THE_MAP, REASONER_PASSES
from srpr.settings import Pretraining, Recipe, RunSettings, Stage1, Stage2
from srpr.settings.sizes import EncoderSizes

_LEVELLED_OFF_STEPS = 5000  # after which a plateau usually ends a run that learns early

_COLOURS = 3
_COORDINATES = 2  # that an object's row has, beside its features
_PROJECTIONS = 3  # in each head: two queries and a key, or a query, a key and a value
_ENCODER_CONVOLUTIONS = 2  # Slot Attention's whole encoder costs about this many of its convolution
_DRAWN_CHANNELS = 4  # a colour and a mask
_SPRITE_PRODUCTS = 400  # for one slot at one pixel
_BROADCAST_PRODUCTS = 3 * 5**2 * 32**2  # the same, through three 5×5 convolutions of 32 channels


def _products(widths: Iterable[int]) -> int:
    """The multiply-adds of an MLP."""
    return sum(inputs * outputs for inputs, outputs in pairwise(widths))


def _map_side(side: int, sizes: EncoderSizes) -> int:
    return map_side(side, sizes.kernel, sizes.stride)


def _convolution(side: int, sizes: EncoderSizes) -> int:
    return _map_side(side, sizes) ** 2 * _COLOURS * sizes.kernel**2 * sizes.channels


@cache
def _questions(task: str) -> int:
    """How many questions each scene asks."""
    return TASKS[task].sample.quiz().answers.shape[1]


def _outputs(recipe: Recipe) -> int:
    return recipe.heads * (recipe.relations + 2 * _COORDINATES)


def _reasoner(settings: Stage1, objects: int) -> float:
    recipe = settings.recipe
    if recipe.g and recipe.f:
        one_pass = objects**2 * _products(recipe.g) + _products([recipe.g[-1], *recipe.f])
        return one_pass * _questions(settings.task) if settings.question == "in_g" else one_pass
    features = recipe.slot_width + _COORDINATES
    projections = objects * features * _PROJECTIONS * recipe.heads * (recipe.key_size or 1)
    mixing = _outputs(recipe) ** 2 if reasoner_part(settings.reasoner).pairwise else 0
    return projections + mixing


def _network(settings: Stage1) -> float:
    """The multiply-adds for one scene."""
    recipe = settings.recipe
    task = TASKS[settings.task]
    assert task.dataset
    side = max(task.dataset.shape)
    reads_pixels = encoder_part(settings.encoder).reads == "pixels"
    objects = recipe.slots
    if reads_pixels or any(name in settings.extensions for name in READS_THE_MAP):
        objects = ceil(_map_side(side, recipe) / recipe.pool) ** 2
    passes = prod(count for name, count in REASONER_PASSES.items() if name in settings.extensions)
    encoder = _convolution(side, recipe) if reads_pixels else 0
    task_mlp = _outputs(recipe) * recipe.head[0] + _questions(task.name) * _products([*recipe.head, task.answers])
    return encoder + passes * _reasoner(settings, objects) + task_mlp


def _autoencoder(settings: Pretraining) -> float:
    """The multiply-adds for one scene."""
    if settings.local:  # little of its work is in products, and it is compared only with its own kind
        return 1
    side = max(DATASETS[settings.dataset].shape)
    pixels = (side // settings.pixel_stride) ** 2
    encoder = _ENCODER_CONVOLUTIONS * _convolution(side, settings)
    if settings.size == "big":  # it has a cell for each of those pixels
        encoder *= pixels / _map_side(side, settings) ** 2
    if settings.pointwise:
        decoder = _products([*settings.pointwise.widths, _DRAWN_CHANNELS])
    else:
        decoder = _SPRITE_PRODUCTS if settings.sprites else _BROADCAST_PRODUCTS
    return encoder + settings.slots * pixels * decoder


def _step_work(settings: RunSettings) -> float:
    """A number to which the time of one step is roughly proportional, among runs of one kind."""
    if isinstance(settings, Pretraining):
        return settings.schedule.batch_size * _autoencoder(settings)
    if isinstance(settings, Stage2):
        return settings.recipe.batch_size
    assert isinstance(settings, Stage1)
    return settings.recipe.batch_size * _network(settings)


def _traits(settings: RunSettings) -> tuple:
    """What makes two runs alike, with what matters most first."""
    if isinstance(settings, Pretraining):
        return Pretraining, bool(settings.local), bool(settings.sprites), settings.size, settings.dataset
    assert isinstance(settings, Stage1 | Stage2)
    model = settings.source if isinstance(settings, Stage2) else settings
    return type(settings), model.encoder, model.reasoner, settings.task, settings.digest


class _Recorded(NamedTuple):
    """What a shipped run took."""

    traits: tuple
    step_work: float
    step_seconds: float
    other_seconds: float  # for its data, compilation, scoring and control


@cache
def _recorded() -> list[_Recorded]:
    found = []
    for run in SHIPPED.runs():
        record = run.record
        slots = Pretraining(**record["settings"])
        found.append(_Recorded(_traits(slots), _step_work(slots), record["seconds"] / slots.schedule.steps, 0))
    for run in TRAINED.runs():
        record = run.record
        fields = record["settings"]
        first = fields.get("source", fields)
        if first.get("task") not in TASKS or first["code"]:  # a notebook's own images or parts, of unknown size
            continue
        stage = Stage2(**fields) if "source" in fields else Stage1(**fields)
        other_seconds = record["seconds"] - stage.recipe.steps * record["step_seconds"]
        found.append(_Recorded(_traits(stage), _step_work(stage), record["step_seconds"], other_seconds))
    return found


@cache
def _like(traits: tuple, work: float) -> _Recorded:
    """The shipped run that shares the most important of these traits, and among those the nearest in size."""

    def distance(other: _Recorded) -> tuple[list[bool], float]:
        differs = [ours != theirs for ours, theirs in zip(traits, other.traits, strict=True)]
        return differs, abs(log(work / other.step_work))

    return min(_recorded(), key=distance)


def _steps_left(recipe: Recipe, learns_early: bool, done: int) -> int:
    """A run that outlasts its expected plateau is given as long again, since the rule compares doublings."""
    if not (recipe.plateau and learns_early):
        return recipe.steps - done
    expected = _LEVELLED_OFF_STEPS if done <= _LEVELLED_OFF_STEPS else 2 * done
    return min(expected, recipe.steps) - done


def run_seconds(settings: RunSettings, done: int = 0) -> float:
    """The time that a run still needs after `done` steps, on one core of the machine that trained the shipped runs."""
    if isinstance(settings, Pretraining):
        steps = settings.schedule.steps - done
    else:
        assert isinstance(settings, Stage1 | Stage2)
        learns_early = isinstance(settings, Stage2) or settings.task in LEARNED_EARLY
        steps = _steps_left(settings.recipe, learns_early, done)
    work = _step_work(settings)
    like = _like(_traits(settings), work)
    return like.other_seconds + steps * like.step_seconds * work / like.step_work
