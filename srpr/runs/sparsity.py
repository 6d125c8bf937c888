"""The sparsity measures of a finished experiment."""

import numpy as np
from jaxtyping import Float

from srpr.analysis.sparsity import Ancillary, large_share, observe
from srpr.data.user_data import UserData, splits
from srpr.errors import SrprError
from srpr.models.batching import in_batches
from srpr.models.predinet import PrediNet
from srpr.runs.inputs import stage_inputs
from srpr.runs.result import Result
from srpr.runs.rows import identity
from srpr.runs.tables import Row
from srpr.settings import BENCHMARKS, PROFILES, Experiment
from srpr.settings.schema import REVISIONS


def _reasoner(result: Result) -> PrediNet:
    if not isinstance(result.model.reasoner, PrediNet):
        name = " with ".join(map(str, (result.experiment.reasoner, *result.experiment.extensions)))
        raise SrprError(f"The sparsity measures are for predinet and slot_predinet, not {name}.")
    return result.model.reasoner


def relation_weights(result: Result) -> Float[np.ndarray, "features relations"]:
    """The matrix that all heads share."""
    return np.asarray(_reasoner(result).relations.weight)


def ancillary(result: Result, data: UserData = None, scenes: int | None = None, standardise: bool = True) -> Ancillary:
    """Trees fitted on the first `scenes` of the last stage's training scenes, and scored on its test scenes.

    `data` is what `srpr.run` was given. `scenes` is the profile's by default.
    """
    _reasoner(result)
    e = result.experiment
    given = splits(data, BENCHMARKS[e.benchmark], str(e.encoder))[-1]
    if result.runs[-1].record["settings"]["data"] and not given:
        raise SrprError("This model was trained on your own scenes. Pass the same `data` as to srpr.run.")
    if scenes is not None and scenes < 1:
        raise SrprError(f"The trees need at least one scene, not {scenes}.")
    inputs = stage_inputs(e.stage2() or e.stage1(), given, result.pretraining)
    train, test = inputs.train.examples, inputs.held_out[""].examples

    def score(outputs: Float[np.ndarray, "n outputs"]) -> float:
        logits = in_batches(result.model.head, outputs, test.questions, size=1000)
        return 100 * float((logits.argmax(-1) == test.answers).mean())

    fitted_on = train.inputs[: scenes or PROFILES[e.profile].tree_scenes]
    return Ancillary(observe(result.model, fitted_on), observe(result.model, test.inputs), score, standardise)


def sweep_identity(experiment: Experiment) -> Row:
    """The columns that say which experiment a row of the sweep is from, and how its trees were fitted."""
    trees = f"r{REVISIONS['trees']}n{PROFILES[experiment.profile].tree_scenes}"
    return identity(experiment) | experiment.model_dump(include={"attention", "penalty", "strength"}) | {"trees": trees}


def sweep_row(result: Result) -> Row:
    """Accuracies, the tree measures, and how sparse the attention and the weights are themselves."""
    trees, weight = ancillary(result), relation_weights(result)
    test = trees.test
    exact = (test.pairs[:, :, 0] - test.pairs[:, :, 1]) @ weight
    measures = trees.measures() | {
        "delta_hard": trees.accuracy - trees.accuracy_with(exact),
        "peak_attention": test.peaks.mean(),
        "large_weights": large_share(weight),
        "mean_weight": np.abs(weight).mean(),
        "mean_feature": np.abs(test.pairs).mean(),
    }
    kept = ("accuracy", "validation_accuracy", "stage1_accuracy", "control_accuracy")
    row = sweep_identity(result.experiment) | {name: result.metrics[name] for name in kept}
    return row | {name: round(float(value), 4) for name, value in measures.items()} | {"seconds": result.seconds}
