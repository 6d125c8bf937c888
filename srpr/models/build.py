"""From settings to an untrained network. Its random weights follow from the seed alone."""

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from srpr.data.tasks import TASKS
from srpr.models.encoders import Standardise
from srpr.models.encoders.found_objects import PlaceLast
from srpr.models.extensions.base import Extension, Host, Module
from srpr.models.network import EachPanel, Network, TaskMLP, TransferHead, by_picture
from srpr.models.parts import extensions_of, host_of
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


def _head_sizes(settings: Stage1 | Stage2, answers: int | None, chooses: bool) -> list[int]:
    outputs = 1 if chooses else answers or TASKS[settings.task].answers
    return [*settings.recipe.head, outputs]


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
    reasoner = host.reasoner.build(settings, objects, features, question_width, reasoner_key)
    (width,) = _output_shape(reasoner, np.zeros((objects, features), np.float32), None)
    for extension in extensions:
        reasoner, width = extension.reasoner(reasoner, width, reasoner_key)

    mlp = TaskMLP(width, question_width, _head_sizes(settings, answers, chooses), key=head_key)
    head = EachPanel(mlp) if chooses else mlp
    return Network(encoder, reasoner, head, asks_reasoner=settings.question == "in_g", code=settings.code)


def build_head(
    settings: Stage2,
    relations: Float[np.ndarray, "n *panels outputs"],
    question_width: int,
    answers: int | None = None,
    chooses: bool = False,
) -> TransferHead | EachPanel:
    """An untrained stage-2 task MLP, for reasoner outputs like `relations`. The rest is as in `build_network`."""
    key = jax.random.split(jax.random.key(settings.seed), 4)[3]
    mlp = TaskMLP(relations.shape[-1], question_width, _head_sizes(settings, answers, chooses), key=key)
    head = TransferHead(Standardise(relations), mlp)
    return EachPanel(head) if chooses else head
