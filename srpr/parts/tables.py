"""Every built-in part, by name, with what builds it from a run's settings. A new part needs an entry here."""

from functools import partial

import jax
import numpy as np
from jaxtyping import PRNGKeyArray, UInt8

from srpr.beyond.found_objects import AsFound
from srpr.beyond.reasoners.abstractor import Abstractor
from srpr.beyond.reasoners.corelnet import CoRelNet
from srpr.beyond.reasoners.pair_attention import PairAttention
from srpr.beyond.reasoners.pair_net import PairNet
from srpr.core.encoders import CNNEncoder, GroundTruthEncoder, Standardise
from srpr.core.layers import POSITION
from srpr.core.mha import SelfAttentionMLP
from srpr.core.predinet import MAPS_PER_HEAD, PrediNet, SceneScores, SlotScores
from srpr.core.priors import entropy, gumbel, l1, sparsemax
from srpr.core.relation_net import RelationNet
from srpr.core.sizes import EncoderSizes
from srpr.settings import Stage1
from srpr.settings.own import OwnPart
from srpr.settings.part import EncoderPart, Part, ReasonerPart

SLOTS = 8  # of the two encoders that find objects off the grid
ITERATIONS = 6
_PREDINET_SIZES = ("heads", "relations", "positions", "key_size")


def _cnn(settings: Stage1, images: UInt8[np.ndarray, "n height width 3"], key: PRNGKeyArray) -> CNNEncoder:
    return CNNEncoder((images.shape[1], images.shape[2]), settings.recipe.pool, settings.recipe, key=key)


ENCODERS = {
    "cnn": EncoderPart(title="CNN", build=_cnn, sizes=("kernel", "stride", "channels", "pool")),
    "gt": EncoderPart(
        title="GT",
        build=lambda settings, slots, key: GroundTruthEncoder(slots.shape[-1], settings.recipe.slot_width, key=key),
        sizes=("slot_width",),
        position=lambda recipe: 0,
    ),
    "sa": EncoderPart(
        title="SA",
        build=lambda settings, slots, key: Standardise(slots),
        sizes=tuple(EncoderSizes.model_fields),
        position=lambda recipe: recipe.slot_width,
    ),
    "local_sa": EncoderPart(
        title="Local SA",
        build=lambda settings, objects, key: AsFound(),
        sizes=("slots", "slot_width", "iterations", "object_size"),
        defaults={"slots": SLOTS, "iterations": ITERATIONS},
    ),
    "components": EncoderPart(
        title="Components",
        build=lambda settings, objects, key: AsFound(),
        sizes=("slots", "slot_width", "object_size"),
        defaults={"slots": SLOTS},
    ),
}


def _predinet(settings: Stage1, objects: int, features: int, asked: int, key: PRNGKeyArray, by_slot: bool) -> PrediNet:
    recipe = settings.recipe
    for_scores, for_relations = jax.random.split(key)
    maps = MAPS_PER_HEAD * recipe.heads
    if by_slot:
        scores = SlotScores(features, maps, recipe.size("key_size"), key=for_scores)
    else:
        scores = SceneScores(objects, features, maps, recipe.size("key_size"), key=for_scores)
    rule = settings.attention.build if isinstance(settings.attention, OwnPart) else settings.attention
    return PrediNet(
        scores, features, recipe.relations, rule, positions=recipe.positions, expects_training=True, key=for_relations
    )


def _relation_net(settings: Stage1, objects: int, features: int, asked: int, key: PRNGKeyArray) -> RelationNet:
    return RelationNet(features, settings.recipe.size("g"), settings.recipe.size("f"), asked, key=key)


def _mha(settings: Stage1, objects: int, features: int, asked: int, key: PRNGKeyArray) -> SelfAttentionMLP:
    recipe = settings.recipe
    outputs = recipe.heads * (recipe.relations + MAPS_PER_HEAD * POSITION)  # as wide as a PrediNet's output
    return SelfAttentionMLP(features, recipe.heads, recipe.size("key_size"), outputs, key=key)


REASONERS = {
    "predinet": ReasonerPart(
        title="PrediNet", build=partial(_predinet, by_slot=False), sizes=_PREDINET_SIZES, selects=True
    ),
    "slot_predinet": ReasonerPart(
        title="Slot PrediNet", build=partial(_predinet, by_slot=True), sizes=_PREDINET_SIZES, selects=True
    ),
    "relation_net": ReasonerPart(
        title="RelationNet", build=_relation_net, sizes=("g", "f"), pairwise=True, takes_question=True
    ),
    "mha": ReasonerPart(title="MHA + MLP", build=_mha, sizes=("heads", "relations", "key_size"), pairwise=True),
    "pair_net": ReasonerPart(
        title="PairNet",
        build=lambda settings, objects, features, asked, key: PairNet(features, key=key),
        pairwise=True,
        takes_penalty=True,
        needs_places=True,
    ),
    "pair_attention": ReasonerPart(
        title="PairAttention",
        build=lambda settings, objects, features, asked, key: PairAttention(features, asked, key=key),
        pairwise=True,
        takes_question=True,
        needs_places=True,
    ),
    "corelnet": ReasonerPart(
        title="CoRelNet",
        build=lambda settings, objects, features, asked, key: CoRelNet(features),
        pairwise=True,
        needs_places=True,
    ),
    "abstractor": ReasonerPart(
        title="Abstractor",
        build=lambda settings, objects, features, asked, key: Abstractor(features, key=key),
        pairwise=True,
        needs_places=True,
    ),
}

RULES = {
    "softmax": Part(title="softmax", build=jax.nn.softmax),
    "sparsemax": Part(title="sparsemax", build=sparsemax),
    "gumbel": Part(title="Gumbel", build=gumbel),
}
PENALTIES = {"l1": Part(title="L1", build=l1), "entropy": Part(title="entropy", build=entropy)}
TABLES = {"encoder": ENCODERS, "reasoner": REASONERS, "attention": RULES, "penalty": PENALTIES}
