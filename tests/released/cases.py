"""A tiny experiment of every kind that each release could run, in the words of that release's manual.

`make_stores.py` runs these with the releases' own code, and `test_released_stores.py` opens what that stored. So this
file must stay importable under every release, and a case must not change once it is stored.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import equinox as eqx
import jax
import jax.numpy as jnp

import srpr

RELEASES = ("f28c92c", "19a7322", "8b5d429")
ASKED = 6  # scenes that each model predicts
FEW = {"steps": 4, "batch_size": 4, "warmup": 1, "scenes": 50, "test_scenes": 20, "head": (8,), "piece": None}
ADAM = {"optimiser": "adam"}  # it compiles faster than the profiles' optimiser, and a stored run does not depend on it
NARROW_CNN = {"channels": 4}
NARROW_PAIRS = {"g": (16, 16), "f": (16,)}
NARROW_SLOTS = {"channels": 8, "slot_width": 8}
TWO_HEADS = {"heads": 2}


class Pooled(eqx.Module):
    mlp: eqx.nn.MLP

    def __init__(self, objects, features, *, key):
        self.mlp = eqx.nn.MLP(features, 5, 8, 1, key=key)

    def __call__(self, objects, training):
        return jax.vmap(self.mlp)(objects).sum(0)


class Rows(eqx.Module):
    linear: eqx.nn.Linear

    def __init__(self, side, *, key):
        self.linear = eqx.nn.Linear(3 * side, 4, key=key)

    def __call__(self, image):
        return jax.vmap(self.linear)(image.reshape(len(image), -1) / 255)


class Squashed(eqx.Module):
    reasoner: eqx.Module
    limit: float = eqx.field(static=True)

    def __call__(self, objects, training):
        return self.limit * jnp.tanh(self.reasoner(objects, training))


class Squash(getattr(srpr, "Extension", object)):  # the first release has no extensions of a user's
    limit: float = 1.0

    def reasoner(self, reasoner, outputs, key):
        return Squashed(reasoner, self.limit), outputs


def sharper(scores):
    return jax.nn.softmax(2 * scores)


def ridge(weight):
    return (weight**2).mean()


def cell_colours(images):
    return images.reshape(len(images), 3, 12, 3, 12, 3).mean(axis=(2, 4)) / 255


def backbone():
    return srpr.Frozen(cell_colours, name="colours")


def game(task, n=ASKED):
    return srpr.relations_game(task, n, split="all")


def my_task():
    return srpr.Task("mine", game("same", 100))


def in_words(n=ASKED):
    scenes = game("same", n)
    words = ["equal" if label else "différent" for label in scenes.labels]
    return srpr.LabelledScenes(images=scenes.images, labels=words)


def named_classes():
    return srpr.Task("words", in_words(100))


def vectors():
    scenes = game("same", 100)
    return srpr.Task("vectors", srpr.LabelledScenes(slots=scenes.slots, labels=scenes.labels))


def with_more_tests():
    train, test, more = (srpr.relations_game("same", 20, seed, split=split) for seed, split in enumerate(SPLITS))
    return srpr.Task("shifted", train, test, more_tests={"more": more})


def generate_same(n, seed, split):
    return srpr.relations_game("same", n, seed, split=split)


def problems(n, split):
    return srpr.art("match_to_sample", n=n, split=split)


def panels():
    return srpr.Task("match", problems(12, "train"), problems(8, "test"))


def pretrained(out, **options):
    return srpr.pretrain(srpr.relations_game("between", 20, split="train").images, steps=4, out=out, **options)


@dataclass
class Case:
    """One experiment.

    Args:
        asks: The task whose scenes it predicts, or a function that makes them.
        recipe: Its changes to stage 1.
        fields: Its other settings.
        made: Given the output folder, it makes the settings that are the user's own: scenes, code or slots.
        data: It makes the `data` of `srpr.run`.
        exported: Whether it is kept as `result.export` wrote it.
        opens_with_code: Whether `srpr.load` needs the parts that `made` gives. Slots on pixels are in the store.
    """

    asks: str | Callable
    recipe: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)
    made: Callable | None = None
    data: Callable | None = None
    exported: bool = False
    opens_with_code: bool = True

    def own(self, out):
        return self.made(out) if self.made else {}

    def code(self, out):
        """What `srpr.load` must be given, since a store keeps no code. A run opens without the user's scenes."""
        own = self.own(out) if self.opens_with_code else {}
        return [own[kind] for kind in KINDS_OF_PART if kind in own] + own.get("extensions", [])

    @property
    def is_all_ours(self):
        return not self.made and not self.data

    def experiment(self, own):
        return srpr.Experiment(**{"profile": "smoke", "recipe": FEW | ADAM | self.recipe} | self.fields | own)

    def scenes(self):
        if callable(self.asks):
            return self.asks()
        return srpr.sort_of_clevr(ASKED, split="all") if self.asks == "soc" else game(self.asks)


KINDS_OF_PART = ("encoder", "reasoner", "attention", "penalty")
SPLITS = ("train", "test", "validation")
ON_GT = {"encoder": "gt", "reasoner": "slot_predinet"}
ON_SA = {"encoder": "sa", "reasoner": "slot_predinet"}
ONE_STAGE = {"benchmark": "same"}
SHIPPED_SLOTS = {"profile": "quick"}
SWITCHES = ("null_slot", "weak_supervision", "relation_mask", "truth_values")

FIRST = {
    "true objects": Case("column_patterns", {}, ON_GT),
    "cnn": Case("column_patterns", {"key_size": 1, "pool": 2}),
    "slots": Case("row_matching", {"key_size": 1}, {"encoder": "sa", "reasoner": "mha", "benchmark": "bc_rm"}),
    "question in g": Case(
        "soc", NARROW_PAIRS, {"encoder": "gt", "reasoner": "relation_net", "benchmark": "soc", "question": "in_g"}
    ),
    "priors": Case(
        "column_patterns", {}, ON_GT | {"missing": 0.25, "attention": "sparsemax", "penalty": "l1", "strength": 1.0}
    ),
    "four extensions": Case("column_patterns", {}, ON_GT | dict.fromkeys(SWITCHES, True)),
    "lines and turns": Case(
        "row_patterns", {}, ON_GT | {"benchmark": "rm_rp", "spatial_bias": True, "recursion": True}
    ),
    "bypass and draws": Case(
        "soc", {"key_size": 1}, ON_SA | SHIPPED_SLOTS | {"benchmark": "soc", "bypass": True, "better_slots": True}
    ),
    "own parts": Case("column_patterns", made=lambda out: {"encoder": Rows, "reasoner": Pooled}),
    "data": Case("column_patterns", {}, ON_GT, data=lambda: (game("between", 60), game("column_patterns", 60))),
}
SECOND = {
    "cnn": Case("same", NARROW_CNN | NARROW_PAIRS, ONE_STAGE | {"reasoner": "relation_net"}),
    "best": Case("row_matching", TWO_HEADS, SHIPPED_SLOTS | {"benchmark": "row_matching", "best": True}),
    "options": Case(
        "same",
        TWO_HEADS | {"positions": False},
        ON_GT
        | ONE_STAGE
        | {"attention": "gumbel", "penalty": "entropy", "strength": 0.1, "truth_values": {"values": 3}},
    ),
    "local slots": Case("same", {}, SHIPPED_SLOTS | ONE_STAGE | {"encoder": "local_sa", "reasoner": "pair_net"}),
    "components": Case("same", {}, ONE_STAGE | {"encoder": "components", "reasoner": "pair_attention"}),
    "corelnet": Case("same", {}, ONE_STAGE | {"encoder": "gt", "reasoner": "corelnet"}),
    "abstractor": Case("same", {}, ONE_STAGE | {"encoder": "gt", "reasoner": "abstractor"}),
    "own scenes": Case("same", TWO_HEADS, ON_GT, lambda out: {"benchmark": my_task()}),
    "own scenes in stage 2": Case(
        in_words, NARROW_CNN | TWO_HEADS, made=lambda out: {"benchmark": ("between_columns", named_classes())}
    ),
    "own generator": Case(
        "same", TWO_HEADS, ON_GT, lambda out: {"benchmark": srpr.Task("made", generate=generate_same)}
    ),
    "slots on own scenes": Case("same", NARROW_SLOTS | TWO_HEADS, ON_SA, lambda out: {"benchmark": my_task()}),
    "pretrained slots": Case(
        "same",
        {},
        {"reasoner": "corelnet"},
        lambda out: {"encoder": pretrained(out), "benchmark": my_task()},
        opens_with_code=False,
    ),
    "own rule and penalty": Case(
        "same",
        TWO_HEADS,
        ON_GT | ONE_STAGE | {"strength": 0.1},
        lambda out: {"attention": sharper, "penalty": ridge, "extensions": [Squash(limit=0.5)]},
    ),
}
THIRD = {
    "exported curriculum": Case("column_patterns", NARROW_CNN | TWO_HEADS, exported=True),
    "slots": Case("same", NARROW_PAIRS, SHIPPED_SLOTS | ONE_STAGE | {"encoder": "sa", "reasoner": "relation_net"}),
    "own parts": Case("same", {}, ONE_STAGE, lambda out: {"encoder": Rows, "reasoner": Pooled}),
    "own vectors": Case(lambda: game("same").slots, TWO_HEADS, ON_GT, lambda out: {"benchmark": vectors()}),
    "more tests": Case("same", NARROW_CNN | TWO_HEADS, made=lambda out: {"benchmark": with_more_tests()}),
    "panels": Case(
        lambda: problems(ASKED, "test"),
        {},
        {"encoder": "components", "reasoner": "pair_net"},
        lambda out: {"benchmark": panels()},
    ),
    "frozen": Case("same", TWO_HEADS, ONE_STAGE, lambda out: {"encoder": backbone()}),
    "exported frozen": Case(
        "same", TWO_HEADS, made=lambda out: {"encoder": backbone(), "benchmark": my_task()}, exported=True
    ),
    "exported local slots": Case(
        "same",
        {"slot_width": 8},
        {"encoder": "local_sa", "reasoner": "corelnet"},
        lambda out: {"benchmark": named_classes()},
        exported=True,
    ),
    "slots on a backbone": Case(
        "same",
        TWO_HEADS,
        {"reasoner": "slot_predinet"},
        lambda out: {"encoder": pretrained(out, backbone=backbone(), slots=3), "benchmark": my_task()},
    ),
}
CASES = dict(zip(RELEASES, (FIRST, SECOND, THIRD), strict=True))
