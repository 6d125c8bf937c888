"""A user's own parts: checked on a scene, fingerprinted for the settings, and recognised when a run is loaded."""

from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Shaped

from srpr.beyond.extensions.base import Extension
from srpr.checks.errors import SrprError
from srpr.core.loop import check_weights
from srpr.core.loss import LossTerm, penalty_of, reads_outputs, reads_weights
from srpr.core.network import Network, by_picture, by_scene, relation_weights_of
from srpr.core.priors import Training, attend
from srpr.data.task import Amount, Task, settled
from srpr.data.tasks import TASKS
from srpr.data.user_data import TaskScenes, fingerprint_of
from srpr.experiments.inputs import Reading
from srpr.experiments.steps import step_of
from srpr.experiments.witness import MIXTURES, Signature, Witness, are_alike
from srpr.parts.build import build_network
from srpr.parts.lookup import penalty_function
from srpr.parts.own import check_function, code_of, fingerprints
from srpr.parts.pretraining import untrained_slots
from srpr.settings import Stage1
from srpr.settings.own import OwnPart

_SOME_SCORES = (3, 2)  # objects and maps, on which an attention rule is tried
_SOME_SCENES = 2  # on whose outputs a penalty is tried
_STRENGTHS = (0.1, 0.4, 1.0)  # of the noise on which a model's signature is taken


def _traced_parts(settings: Stage1) -> list[OwnPart]:
    return [part for part in settings.own_parts if not part.is_frozen]


def _penalty_terms(settings: Stage1, network: Network, scene: Shaped[np.ndarray, "*scene"]) -> list[LossTerm]:
    """A user's own penalty. Any penalty on weights is refused if the reasoner has none for it."""
    cost = penalty_function(settings.penalty)
    if cost and reads_weights(cost) and relation_weights_of(network.reasoner) is None:
        raise SrprError(f"A penalty acts on a reasoner's `relation_weights`, and {settings.reasoner} has none.")
    if not cost or not isinstance(settings.penalty, OwnPart):
        return []

    def term(model: Network, training: Training | None) -> Array:
        scenes: Any = np.stack([scene] * _SOME_SCENES)
        no_questions = jnp.zeros((1, 1))
        outputs = jax.vmap(model.relations, (0, None))(scenes, no_questions) if reads_outputs(cost) else None
        return penalty_of(cost, model, scenes, outputs)

    check_function(settings.penalty, lambda _: term(network, None), (), "outputs" if reads_outputs(cost) else "weight")
    return [term]


def _training_scenes(settings: Stage1, task: Task) -> TaskScenes:
    return task.scenes(settings.recipe.scenes, 1, settings.seed).train


def _extension_terms(settings: Stage1, task: Task, reading: Reading, slots: Any, blank: np.ndarray) -> list[LossTerm]:
    """The loss terms of a user's extensions, on all the training scenes, since a term may depend on any of them."""
    own = [cast(Extension, code_of(part)) for part in settings.extensions if isinstance(part, OwnPart)]
    with_terms = [extension for extension in own if type(extension).loss_term is not Extension.loss_term]
    if not with_terms:
        return []
    scenes = _training_scenes(settings, task)
    if reading.step.cached_from < np.inf:  # the objects are not found yet, so noise stands in for them
        noise = np.random.default_rng(0).standard_normal((len(scenes.pictures), *blank.shape[1:]), np.float32)
        inputs = by_scene(noise, scenes.panels)
    else:
        inputs = reading.inputs(scenes, slots)
    return [term for extension in with_terms if (term := extension.loss_term(scenes, inputs, slots))]


def _codes(settings: Stage1, blank: np.ndarray, answers: int, terms: list[LossTerm]) -> tuple[str, ...]:
    network = build_network(settings.changed(code=None), blank, 1, answers)
    check_weights(network)
    terms = [*_penalty_terms(settings, network, blank[0]), *terms]
    try:
        return fingerprints(network, blank[0], terms)
    except Exception as error:  # whatever the user's code raises
        names = " with ".join(map(str, _traced_parts(settings)))
        raise SrprError(f"Taking the gradient of {names} failed with {type(error).__name__}: {error}") from error


def _untrained_reading(settings: Stage1) -> tuple[Reading, Any]:
    """How a stage reads its scenes, and the slots for that, as they are before any pretraining."""
    reading = Reading.of(settings, None)
    if settings.pretraining and reading.step.pretrains:
        return reading, reading.extended(untrained_slots(settings.pretraining))
    return reading, reading.slots()


def _one_scenes_pictures(task: Task, reading: Reading, slots: Any) -> Shaped[np.ndarray, "pictures *scene"]:
    """The first scene's picture, or its panels, as the encoder reads them."""
    return by_picture(reading.inputs(task.sample[:1], slots), bool(task.sample.panels))


def untrained_reasoner(settings: Stage1, task: Task) -> Any:
    """The reasoner that a stage would train, within any extensions."""
    reading, slots = _untrained_reading(settings)
    inputs = _one_scenes_pictures(task, reading, slots)
    return build_network(settings, inputs, question_width=1, answers=task.answers).reasoner


def with_own_code(settings: Stage1, task: Task | None = None) -> Stage1:
    """The settings, with the fingerprint of any parts that are the user's own. A faulty part is refused here."""
    if not _traced_parts(settings):
        return settings
    if isinstance(settings.attention, OwnPart):
        scores = jnp.zeros(_SOME_SCORES)
        check_function(settings.attention, lambda rule: attend(rule, scores, None)[:, 0], _SOME_SCORES[:1], "scores")

    task = task or TASKS[settings.task]
    reading, slots = _untrained_reading(settings)
    inputs = _one_scenes_pictures(task, reading, slots)
    blank = np.zeros_like(inputs)
    terms = _extension_terms(settings, task, reading, slots, blank)
    code = _codes(settings, blank, len(task.sample.quiz().answer_names), terms)[0]
    if not reading.is_ours:  # an extension changes the inputs, which no traced program shows
        code = fingerprint_of([np.frombuffer(code.encode(), np.uint8), inputs])
    return settings.changed(code=code)


def with_version(settings: Stage1, given: Task) -> Stage1:
    """The settings, with the `code` that they would have at seed 0. Each seed has its own, as first weights count."""
    if not _traced_parts(settings):
        return settings
    at_zero = settings.changed(seed=0, pretraining=settings.pretraining and settings.pretraining.changed(seed=0))
    if at_zero != settings:
        (task,) = settled([given], [Amount.of(settings.recipe)], seed=0)
        at_zero = with_own_code(at_zero, task)
    if settings.version:  # that of a `Frozen` encoder
        return settings.changed(version=fingerprint_of([np.array([settings.version, at_zero.code])]))
    return settings.changed(version=at_zero.code)


def _noise(shape: list[int], are_images: bool) -> Shaped[np.ndarray, "n *scene"]:
    rng = np.random.default_rng(0)
    if are_images:
        return np.stack([255 * strength * rng.random(shape) for strength in _STRENGTHS]).astype(np.uint8)
    return np.stack([3 * strength * rng.standard_normal(shape) for strength in _STRENGTHS]).astype(np.float32)


def _mixed(compute: Callable[[], Any]) -> list[float]:
    """A few fixed, random mixtures of all that a function gives. There are none if it fails on noise."""
    try:
        outputs = np.nan_to_num(np.asarray(compute(), float).ravel(), posinf=0, neginf=0)
    except SrprError:
        return []
    mixtures = np.random.default_rng(0).standard_normal((MIXTURES, len(outputs)))
    return [float(f"{value:.6g}") for value in mixtures @ outputs]


def _network_signature(settings: Stage1, network: Network, shapes: dict[str, Any]) -> Signature:
    scenes = _noise(list(shapes["scene"]), _reads_pixels(settings))
    questions = np.eye(1, shapes["question"], dtype=np.float32)
    relations = jax.jit(jax.vmap(lambda scene: network.relations(scene, questions)))  # pyright: ignore
    with jax.default_matmul_precision("highest"):
        return {"network": _mixed(lambda: relations(scenes))}


def signatures(settings: Stage1, network: Network, shapes: dict[str, Any]) -> Signature:
    """What a user's parts make of some fixed inputs. No version of JAX changes that."""
    found = _network_signature(settings, network, shapes) if _traced_parts(settings) else {}
    if isinstance(settings.encoder, OwnPart) and settings.encoder.is_frozen:
        found |= Witness.on_trial(settings.encoder.witness.frozen, shapes["image"]).signature
    return found


def _reads_pixels(settings: Stage1) -> bool:
    return step_of(settings.encoder) == step_of("cnn")


def gives_as_stored(encoder: OwnPart, shapes: dict[str, Any]) -> bool:
    """Whether a `Frozen` function, with its witness on the trial pictures, is the one that a run was trained on."""
    stored = {name: values for name, values in shapes["signatures"].items() if name != "network"}
    if "frozen" not in stored:
        return are_alike(stored, encoder.witness.signature)
    noise = _noise([*shapes["image"], 3], are_images=True)  # what some runs of format 1 were tried on
    return are_alike(stored, {"frozen": _mixed(lambda: encoder.build.objects(noise))})


def computes_as_stored(settings: Stage1, network: Network, record: dict[str, Any]) -> bool:
    """Whether the user's parts in a loaded network are those that it was trained with.

    A record with no signatures is judged by its fingerprint, if this JAX made that, or else by its parts' options.
    """
    shapes = record["shapes"]
    if not _traced_parts(settings):
        return True
    if "signatures" in shapes:
        return are_alike({"network": shapes["signatures"]["network"]}, _network_signature(settings, network, shapes))
    has_extensions = any(isinstance(part, OwnPart) for part in settings.extensions)  # their terms need the scenes
    if record.get("versions", {}).get("jax") == jax.__version__ and not has_extensions:
        blank = np.zeros((1, *shapes["scene"]), np.uint8 if _reads_pixels(settings) else np.float32)
        answers = len(shapes["answers"]) if "answers" in shapes else TASKS[settings.task].answers
        return settings.code in _codes(settings, blank, answers, [])
    return all(part.has_its_options for part in settings.own_parts)
