"""From settings to an untrained network. Its random weights follow from the seed alone."""

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray, Shaped

from srpr.beyond.extensions.base import Extension, Host, Module
from srpr.beyond.found_objects import PlaceLast
from srpr.core.network import EachPanel, Network, TaskMLP, by_picture
from srpr.data.tasks import TASKS
from srpr.parts.lookup import extensions_of, host_of
from srpr.settings import Stage1, Stage2


def _output_shape(module: Module, *arguments: np.ndarray | None) -> tuple[int, ...]:
    def call(*given: Array | None) -> Array:
        return module(*given)

    return jax.eval_shape(call, *arguments).shape


def _encoder(host: Host, extensions: list[Extension], inputs: np.ndarray, key: PRNGKeyArray) -> Module:
    replacements = [extension.plain_encoder(inputs, host, key) for extension in extensions]
    encoder = next((module for module in replacements if module is not None), None)
    if encoder is None and host.reasoner.needs_places and host.encoder.position:
        encoder = PlaceLast(inputs, host.encoder.position(host.settings.recipe) % inputs.shape[-1])
    if encoder is None:
        encoder = host.encoder.build(host.settings, inputs, key)
    for extension in extensions:
        encoder = extension.encoder(encoder, host)
    return encoder


def _task_mlp(
    settings: Stage1 | Stage2, inputs: int, question_width: int, answers: int | None, chooses: bool, key: PRNGKeyArray
) -> TaskMLP | EachPanel:
    outputs = 1 if chooses else answers or TASKS[settings.task].answers
    mlp = TaskMLP(inputs, question_width, [*settings.recipe.head, outputs], key=key)
    return EachPanel(mlp) if chooses else mlp


def build_network(
    settings: Stage1,
    inputs: Shaped[np.ndarray, "n *scene"],
    question_width: int,
    answers: int | None = None,
    chooses: bool = False,
) -> Network:
    """An untrained network.

    Args:
        settings: Which parts, of what sizes.
        inputs: Some scenes, as the encoder reads them.
        question_width: How many numbers a question takes.
        answers: How many answers there are. The default is the number that the named task has.
        chooses: Whether the second axis of `inputs` counts panels, of which it is to choose one.
    """
    encoder_key, reasoner_key, head_key = jax.random.split(jax.random.key(settings.seed), 3)
    host = host_of(settings)
    extensions = sorted(extensions_of(settings), key=lambda extension: extension.depth)
    pictures = by_picture(inputs, chooses)
    encoder = _encoder(host, extensions, pictures, encoder_key)

    objects, features = _output_shape(encoder, pictures[0])[-2:]
    asks_reasoner = settings.question == "in_g"
    asked = question_width if asks_reasoner else 0
    reasoner = host.reasoner.build(settings, objects, features, asked, reasoner_key)
    (width,) = _output_shape(reasoner, np.zeros((objects, features), np.float32), None)
    for extension in extensions:
        reasoner, width = extension.reasoner(reasoner, width, reasoner_key)

    head = _task_mlp(settings, width, question_width, answers, chooses, head_key)
    return Network(encoder, reasoner, head, asks_reasoner=asks_reasoner, code=settings.code)


def new_task_mlp(
    settings: Stage2, inputs: int, question_width: int, answers: int | None = None, chooses: bool = False
) -> TaskMLP | EachPanel:
    """An untrained task MLP for stage 2, on a reasoner with `inputs` outputs. The rest is as in `build_network`."""
    key = jax.random.split(jax.random.key(settings.seed), 4)[3]
    return _task_mlp(settings, inputs, question_width, answers, chooses, key)
