"""From settings to an untrained network. This is the one place that knows the models by name."""

from collections.abc import Callable
from math import prod

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from srpr.data.sort_of_clevr import ANSWERS
from srpr.errors import SrprError
from srpr.models.encoders import CNNEncoder, GroundTruthEncoder, Standardise
from srpr.models.extensions.assembly import extend_encoder, extend_reasoner
from srpr.models.extensions.bypass import BypassEncoder
from srpr.models.mha import SelfAttentionMLP
from srpr.models.network import Network, TaskMLP, TransferHead
from srpr.models.own import build_own
from srpr.models.predinet import PrediNet, SceneScores, SlotScores
from srpr.models.relation_net import RelationNet
from srpr.settings import Stage1, Stage2
from srpr.settings.schema import OwnPart

HEADS = 16
RELATIONS = 8
OUTPUTS = HEADS * (RELATIONS + 4)  # a PrediNet's width: each head also reports two positions


def _encoder(settings: Stage1, inputs: Shaped[np.ndarray, "n *scene"], key: PRNGKeyArray) -> Callable[..., Array]:
    if isinstance(settings.encoder, OwnPart):
        return build_own(settings.encoder, (inputs.shape[1],), (inputs[0],), 2, key)[0]
    if "bypass" in settings.extensions:
        return BypassEncoder(inputs, key=key)
    if settings.encoder == "cnn":
        return CNNEncoder(inputs.shape[1], settings.recipe.pool, key=key)
    return GroundTruthEncoder(inputs.shape[-1], key=key) if settings.encoder == "gt" else Standardise(inputs)


def _reasoner(
    settings: Stage1, objects: int, features: int, question_width: int, key: PRNGKeyArray
) -> tuple[Callable[..., Array], int]:
    """The reasoner, and the width of its output."""
    recipe, (first, second) = settings.recipe, jax.random.split(key)
    if isinstance(settings.reasoner, OwnPart):
        arguments = (np.zeros((objects, features), np.float32), None)
        reasoner, (width,) = build_own(settings.reasoner, (objects, features), arguments, 1, key)
        return reasoner, width
    if settings.reasoner == "relation_net" and recipe.g and recipe.f and len(recipe.g) > 1:
        asked = question_width if settings.question == "in_g" else 0
        return RelationNet(features, recipe.g, recipe.f, asked, key=key), recipe.f[-1]
    if settings.reasoner == "relation_net" or not recipe.key_size:
        raise SrprError("The recipe needs `f` and two or more layers of `g` for relation_net, or else a `key_size`.")
    if settings.reasoner == "mha":
        return SelfAttentionMLP(features, HEADS, recipe.key_size, OUTPUTS, key=key), OUTPUTS
    if settings.reasoner == "predinet":
        scores = SceneScores(objects, features, 2 * HEADS, recipe.key_size, key=first)
    else:
        scores = SlotScores(features, 2 * HEADS, recipe.key_size, key=first)
    return PrediNet(scores, features, RELATIONS, settings.attention, key=second), OUTPUTS


def build_network(settings: Stage1, inputs: Shaped[np.ndarray, "n *scene"], question_width: int) -> Network:
    """An untrained network for scenes like `inputs`. Its random weights follow from the seed alone."""
    keys = jax.random.split(jax.random.key(settings.seed), 3)
    encoder = extend_encoder(settings, _encoder(settings, inputs, keys[0]))
    *views, objects, features = jax.eval_shape(lambda scene: encoder(scene), inputs[0]).shape
    reasoner, width = _reasoner(settings, objects, features, question_width, keys[1])
    reasoner, width = extend_reasoner(settings, reasoner, width, prod(views), keys[1])
    answers = len(ANSWERS) if settings.task == "sort_of_clevr" else 2
    head = TaskMLP(width, question_width, [*settings.recipe.head, answers], key=keys[2])
    return Network(encoder, reasoner, head, asks_reasoner=settings.question == "in_g")


def build_head(settings: Stage2, relations: Float[np.ndarray, "n outputs"], question_width: int) -> TransferHead:
    """An untrained stage-2 task MLP, for reasoner outputs like `relations`."""
    key = jax.random.split(jax.random.key(settings.seed), 4)[3]
    mlp = TaskMLP(relations.shape[-1], question_width, [*settings.recipe.head, 2], key=key)
    return TransferHead(Standardise(relations), mlp)
