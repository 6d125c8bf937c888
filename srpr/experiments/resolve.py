"""From a user's choices and their tasks to the settings of the runs. What does not fit together is refused here."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import UInt64

from srpr.checks.errors import SrprError, SrprWarning
from srpr.core.convolution import map_side
from srpr.core.scenes import Scenes
from srpr.core.sizes import EncoderSizes
from srpr.data.splits import checksums
from srpr.data.task import Amount, Task, settled
from srpr.data.tasks import TASKS, generate
from srpr.experiments import local
from srpr.experiments.choices import Choices
from srpr.experiments.own_code import with_own_code, with_version
from srpr.experiments.slots import Pretrained
from srpr.experiments.steps import UsersFunction, new_image_shape, scenes_at_hand, step_of
from srpr.parts.lookup import encoder_part, extensions_of, host_of, reasoner_part, revisions
from srpr.parts.pretraining import pretraining_task
from srpr.settings import PROFILES, Pretraining, Recipe, Stage1, Stage2
from srpr.settings.own import OwnPart, name_of
from srpr.settings.part import Part
from srpr.settings.pretrainings import LOCAL
from srpr.settings.recipes import convolution_for
from srpr.store.encoded import encoded_once

Stages = tuple[Stage1] | tuple[Stage1, Stage2]
_ENCODER_SIZES = tuple(EncoderSizes.model_fields)
_MODEL_SIZES = ("heads", "relations", "positions", "object_size", *_ENCODER_SIZES)
_POOLED_SIDE = 4  # cells, for a reasoner that looks at every pair of a user's map


class Plan(NamedTuple):
    """The settings of each stage, and its task on the very scenes that it reads."""

    stages: Stages
    tasks: tuple[Task, ...]


def _within_the_given(recipe: Recipe, changes: dict[str, Any], task: Task) -> Recipe:
    """Given scenes are all used, unless the user's `changes` ask for fewer."""
    if not task.given:
        return recipe
    counts = {"scenes": len(task.given.train), "test_scenes": len(task.given.test)}
    fewer = {name: min(count, getattr(recipe, name)) for name, count in counts.items() if name in changes}
    return recipe.changed(**counts | fewer)


def _first_recipe(chosen: Choices, task: Task) -> Recipe:
    encoder = encoder_part(chosen.stored_encoder)
    names = (name_of(chosen.stored_encoder), name_of(chosen.reasoner), "" if task.is_own else task.name)
    recipe = PROFILES[chosen.profile].recipe(*names).changed(**encoder.defaults)
    shape = new_image_shape(task)
    if isinstance(chosen.encoder, Pretrained):
        recipe = recipe.changed(**chosen.encoder.settings.model_dump(include=set(_ENCODER_SIZES)))
    elif shape and "kernel" in encoder.sizes:
        recipe = recipe.changed(**convolution_for(*shape))
    recipe = recipe.changed(**chosen.recipe)
    pools = "pool" in encoder.sizes and reasoner_part(chosen.reasoner).pairwise
    if shape and pools and "pool" not in chosen.recipe:
        cells = map_side(max(shape), recipe.kernel, recipe.stride)
        recipe = recipe.changed(pool=ceil(cells / _POOLED_SIDE))
    if task.given and not task.is_own:
        recipe = recipe.changed(easy_start=0.0)  # only generated scenes are known to be easy
    return _within_the_given(recipe, chosen.recipe, task)


def second_recipe(chosen: Choices, task: Task) -> Recipe:
    """Stage 2's."""
    return _within_the_given(PROFILES[chosen.profile].transfer.changed(**chosen.transfer), chosen.transfer, task)


def _with_sizes(part: str | OwnPart, known: Part, changes: dict[str, Any]) -> str | OwnPart:
    """A user's class is handed those of the recipe's sizes that it has parameters for."""
    sizes = {name: value for name, value in changes.items() if name in known.sizes}
    return part if isinstance(part, str) else part.changed(sizes=sizes)


def _past_the_first(found: dict[str, int]) -> dict[str, int]:
    return {name: revision for name, revision in found.items() if revision > 1}


def outline(chosen: Choices, task: Task) -> Stage1:
    """Stage 1's settings, as far as they follow from the shapes of its scenes. No image is surveyed or hashed."""
    encoder = chosen.stored_encoder
    recipe = _first_recipe(chosen, task)
    if isinstance(chosen.encoder, Pretrained):
        pretraining = chosen.encoder.settings
    else:
        pretraining = step_of(encoder).planned_pretraining(chosen, task, recipe)
    shared = ("seed", "attention", "penalty", "strength", "question", "missing", "options")
    settings = Stage1(
        **{name: getattr(chosen, name) for name in shared},
        encoder=_with_sizes(encoder, encoder_part(encoder), chosen.recipe),
        reasoner=_with_sizes(chosen.reasoner, reasoner_part(chosen.reasoner), chosen.recipe),
        task=task.name,
        own_task=task.is_own,
        recipe=recipe,
        pretraining=pretraining,
        extensions=(*chosen.extensions, *chosen.own_extensions),
    )
    return settings.changed(revised=_past_the_first(revisions(settings) | {task.name: task.revision}))


def _with_true_counts(recipe: Recipe, task: Task) -> Recipe:
    if task.train is None or task.given is None:  # a generator is asked for as many as the recipe says
        return recipe
    return recipe.changed(scenes=len(task.given.train), test_scenes=len(task.given.test))


def without_code(chosen: Choices, tasks: Sequence[Task]) -> Plan:
    """The whole plan, but for the fingerprint of a user's own parts."""
    first = outline(chosen, tasks[0])
    recipes = [first.recipe, *(second_recipe(chosen, task) for task in tasks[1:])]
    tasks = settled(tasks, [Amount.of(recipe) for recipe in recipes], chosen.seed)
    recipes = [_with_true_counts(recipe, task) for recipe, task in zip(recipes, tasks, strict=True)]

    first = first.changed(recipe=recipes[0], data=tasks[0].fingerprint)
    step = step_of(first.encoder)
    first = step.completed(first, chosen, tasks)
    if isinstance(step, UsersFunction):
        splits = [task.scenes(r.scenes, r.test_scenes, chosen.seed) for task, r in zip(tasks, recipes, strict=True)]
        first = step.identified(first, splits)
    if len(tasks) == 1:
        return Plan((first,), tasks)
    task = tasks[1]
    second = Stage2(
        source=first,
        task=task.name,
        own_task=task.is_own,
        data=task.fingerprint,
        recipe=recipes[1],
        seed=chosen.seed,
        revised=_past_the_first({task.name: task.revision}),
    )
    return Plan((first, second), tasks)


def plan(chosen: Choices, given: Sequence[Task]) -> Plan:
    """All that a run needs to know. A user's faulty part or scenes are refused here."""
    (first, *later), tasks = without_code(chosen, given)
    _check_extensions(first, tasks)
    for stage, task in zip((first, *later), tasks, strict=True):
        _check_unseen(chosen, first.pretraining, stage.recipe, task)
    first = with_version(with_own_code(first, tasks[0]), given[0])
    return Plan((first, later[0].changed(source=first)) if later else (first,), tasks)


def tasks_behind(stored: Sequence[Stage1 | Stage2], tasks: Sequence[Task | None]) -> tuple[Task | None, ...]:
    """Each task on the scenes that its stored stage read, or None if that stage read others."""
    at_hand = [(stage, task) for stage, task in zip(stored, tasks, strict=True) if task]
    as_read = {}
    with suppress(SrprError):  # then they are not the scenes of a finished run
        given = [task for _, task in at_hand]
        amounts = [Amount.of(stage.recipe) for stage, _ in at_hand]
        as_read = dict(zip((stage for stage, _ in at_hand), settled(given, amounts, stored[0].seed), strict=True))
    return tuple(
        task and _form_behind(stage, task, as_read.get(stage)) for stage, task in zip(stored, tasks, strict=True)
    )


def _form_behind(stage: Stage1 | Stage2, task: Task, as_read: Task | None) -> Task | None:
    for form in (as_read, task):
        if form and form.is_behind(stage.data):
            return form
    by_hash = task.given and task.given.by_hash()
    return task.on(by_hash) if by_hash and by_hash.short_fingerprint == stage.data else None


def _check_unseen(chosen: Choices, slots: Pretraining | None, recipe: Recipe, task: Task) -> None:
    """Refuse test scenes that the slots were pretrained on. Those that a run pretrains see only its training scenes."""
    if slots and slots.data and isinstance(chosen.encoder, Pretrained):
        pretrained_on = chosen.encoder.checksums
        way_out = "Pretrain on the training scenes alone, as in srpr.pretrain(task.train)."
    elif slots and not slots.data and task.given:  # a user may have generated the very scenes that ours learned from
        pretrained_on = _generated_checksums(slots, task.given.tests)
        way_out = 'Those are srpr\'s training scenes. Give a (train, test) pair, with tests made with split="test".'
    else:
        return
    if pretrained_on is None:
        unknown = f"These slots keep no record of their pictures, so see that none is a test scene of {task.name}."
        warnings.warn(unknown, SrprWarning, stacklevel=2)
        return
    tests = task.scenes(1, recipe.test_scenes, 0).tests
    if seen := sum(np.isin(checksums(Scenes(images=scenes.pictures)), pretrained_on).sum() for scenes in tests):
        raise SrprError(f"These slots were pretrained on {seen:,} of the test scenes of {task.name}. {way_out}")


def _generated_checksums(slots: Pretraining, tests: Sequence[Scenes]) -> UInt64[np.ndarray, " n"]:
    """Those of the scenes that srpr's slots learn from, unless these tests are of another size."""
    source = pretraining_task(slots)
    if TASKS[source].sample.pictures.shape[1:] not in [scenes.pictures.shape[1:] for scenes in tests]:
        return np.zeros(0, np.uint64)
    asked = (source, slots.scenes, slots.seed, "train")
    return encoded_once(lambda: checksums(generate(*asked)), model=None, described=asked)


def _check_scenes(chosen: Choices, tasks: Sequence[Task]) -> None:
    """The encoder must find what it reads in every set of scenes, and in one shape."""
    step = step_of(chosen.stored_encoder)
    if len(tasks) == 1 and tasks[0].is_ours and not isinstance(chosen.encoder, Pretrained):
        return
    shapes = {step.content(scenes, task.name).shape[1:]: task.name for task in tasks for scenes in scenes_at_hand(task)}
    if step.any_size:
        return
    if len(shapes) > 1:
        found = " and ".join(f"{shape} for {name}" for shape, name in shapes.items())
        way_out = "Pad them with rows of zeros" if step.reads == "slots" else "Load them with one `size`"
        raise SrprError(f"One encoder reads them all, so the {step.reads} must have one shape, not {found}. {way_out}.")
    (shape,) = shapes
    if isinstance(chosen.encoder, Pretrained) and chosen.encoder.image_shape != shape[:2]:
        raise SrprError(f"These slots read images of {chosen.encoder.image_shape}, not {shape[:2]}.")


def _check_sizes(chosen: Choices, settings: Stage1) -> None:
    host = host_of(settings)
    for name in _MODEL_SIZES:
        is_changed = chosen.recipe.get(name, _default(name)) != _default(name)
        if is_changed and name not in (*host.encoder.sizes, *host.reasoner.sizes):
            raise SrprError(f"Neither {settings.encoder} nor {settings.reasoner} has the size `{name}`.")
    if isinstance(chosen.encoder, Pretrained):
        if chosen.pretraining or set(chosen.recipe) & {"object_size", *_ENCODER_SIZES}:
            raise SrprError("These slots are already trained. Give their sizes and steps to srpr.pretrain.")
    elif chosen.pretraining and not step_of(settings.encoder).pretrains:
        raise SrprError(f"`pretraining` is for Slot Attention, and the encoder is {settings.encoder}.")
    LOCAL.changed(**chosen.pretraining)  # any schedule will do, to check the values


def _default(size: str) -> Any:
    return Recipe.model_fields[size].default


def _check_extensions(settings: Stage1, tasks: Sequence[Task]) -> None:
    host = host_of(settings, tuple(tasks))
    for name, extension in zip(settings.extensions, extensions_of(settings), strict=True):
        if problem := extension.problem(host):
            raise SrprError(f"{name} {problem}.")


def check(chosen: Choices, tasks: Sequence[Task]) -> None:
    """Refuse choices that do not fit each other, or the shapes of these tasks' scenes."""
    _check_scenes(chosen, tasks)
    settings = outline(chosen, tasks[0])
    host = host_of(settings)
    _check_sizes(chosen, settings)
    lacks_weights = settings.penalty != "none" and not host.reasoner.takes_penalty
    if not host.reasoner.selects and (settings.attention != "softmax" or lacks_weights):
        raise SrprError(
            f"Attention rules and penalties are for predinet and slot_predinet, not {settings.reasoner}. "
            "pair_net takes penalties too."
        )
    if "object_size" in host.encoder.sizes:
        local.check_sizes(settings.recipe.slots, settings.recipe.slot_width, settings.recipe.object_size)
    if settings.question == "in_g" and not (host.reasoner.takes_question and len(tasks) == 1):
        raise SrprError(
            'question="in_g" needs reasoner="relation_net" or "pair_attention", and a benchmark of one stage, '
            'such as "soc".'
        )
    if settings.missing and settings.encoder != "gt":
        raise SrprError('missing removes true objects. It needs encoder="gt".')
    if "kernel" in host.encoder.sizes and isinstance(settings.encoder, str):
        shape = new_image_shape(tasks[0]) or (tasks[0].dataset and tasks[0].dataset.shape)
        assert shape
        map_side(min(shape), settings.recipe.kernel, settings.recipe.stride)
    _check_extensions(settings, tasks)
    if len(tasks) == 2:
        second_recipe(chosen, tasks[1])
    elif chosen.transfer:
        raise SrprError(f"`transfer` changes stage 2, and {chosen.benchmark_name} has only one stage.")
