"""A scale for the tree measures: what they read on made-up relations, and on networks that were never trained."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from srpr.core.sparsity import MAX_ALPHA, fit_trees, observe
from srpr.core.trees import AncillaryTree
from srpr.data.tasks import generate
from srpr.experiments.inputs import Reading
from srpr.parts.build import build_network
from srpr.parts.lookup import model_name
from srpr.reports.study import Study

SWEPT = (("cnn", "predinet"), ("sa", "slot_predinet"))  # the models of the paper's sweep
ONE_FEATURE = "a difference in one feature"
NOISE = "noise"
_FEATURES = 34  # of an object, as a PrediNet reads it
_DRAWS = 8  # of each made-up relation


def untrained_name(encoder: str, reasoner: str) -> str:
    """What `tree_scales` calls a model before training."""
    return f"untrained {model_name(encoder, reasoner)}"


def measured(trees: Mapping[str, Sequence[AncillaryTree]]) -> pd.DataFrame:
    """Two of the measures for each set of trees, averaged as in the sweep. The other two need a trained task MLP."""
    rows = {}
    for name, own in trees.items():
        entropies = [tree.entropy for tree in own if tree.splits]
        complexities = [tree.complexity(MAX_ALPHA) for tree in own]
        rows[name] = {"feature_entropy": np.mean(entropies or [0]), "tree_complexity": np.mean(complexities)}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("relation")


def made_up_trees(scenes: int) -> dict[str, list[AncillaryTree]]:
    """Trees for four made-up relations, between pairs of objects with Gaussian features.

    Args:
        scenes: How many pairs each tree is fitted on.
    """
    rng = np.random.default_rng(0)
    trees: dict[str, list[AncillaryTree]] = {}
    for _ in range(_DRAWS):
        first, second = rng.normal(size=(2, scenes, _FEATURES))
        relations = {
            "one feature of one object": first[:, 0],
            ONE_FEATURE: first[:, 0] - second[:, 0],
            "a difference in every feature": (first - second).sum(axis=1),
            NOISE: rng.normal(size=scenes),
        }
        for name, values in relations.items():
            trees.setdefault(name, []).append(AncillaryTree(np.hstack([first, second]), values))
    return trees


def _untrained_trees(study: Study, encoder: str, reasoner: str) -> list[AncillaryTree]:
    settings = study.experiment(encoder=encoder, reasoner=reasoner, benchmark="bc_cp").stage1()
    pretraining = study.pretraining("relations_game") if settings.pretraining else None
    reading = Reading.of(settings, pretraining)
    count = min(study.settings.tree_scenes, study.settings.transfer.scenes)
    inputs = reading.inputs(generate("column_patterns", count, study.seed, "train"), reading.slots())
    heads = observe(build_network(settings, inputs, question_width=1), inputs)
    return [tree for of_head in fit_trees(heads) for tree in of_head]


def scale_trees(study: Study, models: Iterable[tuple[str, str]] = SWEPT) -> dict[str, list[AncillaryTree]]:
    """Trees for the made-up relations, and for some untrained models on Column Patterns scenes.

    Args:
        study: Gives the models' sizes, their seed, Slot Attention and the number of scenes.
        models: Pairs of an encoder and a PrediNet.
    """
    untrained = {untrained_name(*model): _untrained_trees(study, *model) for model in models}
    return made_up_trees(study.settings.tree_scenes) | untrained


def tree_scales(study: Study, models: Iterable[tuple[str, str]] = SWEPT) -> pd.DataFrame:
    """The measures of `scale_trees`, which takes the same arguments."""
    return measured(scale_trees(study, models))
