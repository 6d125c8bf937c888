"""The sparsity measures of a finished experiment."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise

import equinox as eqx
import numpy as np
from jaxtyping import Float

from srpr.analysis.pairs import PairRule, Pairs, observe_pairs
from srpr.analysis.sparsity import Ancillary, observe
from srpr.data.task import Task
from srpr.data.tasks import UserData, with_data
from srpr.errors import SrprError
from srpr.experiments.inputs import StageInputs, stage_inputs
from srpr.experiments.result import Result
from srpr.models.batching import in_batches
from srpr.models.local.looks import widths_of_looks
from srpr.models.network import relation_weights_of
from srpr.models.parts import encoder_part
from srpr.models.reasoners.pair_net import PairNet
from srpr.settings import PROFILES
from srpr.training.curriculum import Examples


def _name(result: Result) -> str:
    first = result.stages[0]
    return " with ".join(map(str, (first.reasoner, *first.extensions)))


def check_has_heads(result: Result) -> None:
    """Refuse a reasoner that does not say which two objects each of its heads selects."""
    if not isinstance(result, Result):
        raise SrprError(f"This needs a Result, as srpr.run returns it, not {type(result).__name__}.")
    if not callable(getattr(result.model.reasoner, "attention", None)):
        raise SrprError(
            f"The sparsity measures are for predinet and slot_predinet, not {_name(result)}. "
            "A reasoner of your own needs an `attention` method: see docs/extending.md."
        )


def relation_weights(result: Result) -> Float[np.ndarray, "features relations"]:
    """The matrix that all heads share."""
    weights = relation_weights_of(result.model.reasoner)
    if weights is None:
        raise SrprError(f"Relation weights are for pair_net, predinet and slot_predinet, not {_name(result)}.")
    return np.asarray(weights)


def _last_task(result: Result, data: UserData) -> Task:
    stage = result.stages[-1]
    task = result.tasks[-1]
    if data is not None:
        task = with_data(result.experiment.tasks, data)[-1]
    if task is None:
        raise SrprError("This model was trained on your own scenes. Pass the same `data` as to srpr.run.")
    if task.fingerprint != stage.data:
        raise SrprError(
            f"These are not the scenes that this model learned {stage.task} from, and trees that are fitted to other "
            "scenes measure something else. Leave `data` out, or pass what srpr.run was given."
        )
    return task


def last_inputs(result: Result, data: UserData = None) -> StageInputs:
    """The scenes of the last stage, as its model read them."""
    return stage_inputs(result.stages[-1], _last_task(result, data), result.pretraining)


def _relates_pairs(result: Result) -> bool:
    return isinstance(result, Result) and isinstance(result.model.reasoner, PairNet)


def _tree_scenes(result: Result, data: UserData, scenes: int | None) -> tuple[np.ndarray, Examples]:
    """The inputs that trees are fitted on, and the examples that they are scored on."""
    if scenes is not None and scenes < 1:
        raise SrprError(f"The trees need at least one scene, not {scenes}.")
    task = _last_task(result, data)
    n = scenes or PROFILES[result.experiment.profile].tree_scenes
    inputs = stage_inputs(result.stages[-1], task, result.pretraining, first=None if task.given else n)
    rows = task.some_rows(len(inputs.train.scenes), n)
    return inputs.train.examples.inputs[rows], inputs.held_out[""].examples


def _accuracy(result: Result, test: Examples, outputs: Float[np.ndarray, "n outputs"]) -> float:
    logits = in_batches(result.model.head, outputs, test.questions, size=1000)
    return 100 * float((logits.argmax(-1) == test.answers).mean())


def _pairs(result: Result, data: UserData, scenes: int | None) -> tuple[Pairs, Pairs, Callable[[np.ndarray], float]]:
    """The pairs to fit on, those to test on, and the accuracy with other values of the relation on the latter."""
    fitted_on, tested_on = _tree_scenes(result, data, scenes)
    test = observe_pairs(result.model, tested_on.inputs)
    report = eqx.Partial(PairNet.report, result.model.reasoner)

    def score(values: Float[np.ndarray, "pairs *one"]) -> float:
        return _accuracy(result, tested_on, in_batches(report, test.objects, test.with_values(values.ravel())))

    return observe_pairs(result.model, fitted_on), test, score


def ancillary(result: Result, data: UserData = None, scenes: int | None = None, standardise: bool = True) -> Ancillary:
    """Trees in the place of a reasoner's relations: fitted on the last stage's training scenes, scored on its test.

    Args:
        result: Of a PrediNet, of `pair_net`, or of a reasoner of your own with an `attention` method.
        data: What `srpr.run` was given. It is needed only for a result that `srpr.load` opened without its scenes.
        scenes: How many training scenes the trees see. The default is the profile's.
        standardise: Whether each relation is scaled to a variance of 1 first.
    """
    if _relates_pairs(result):
        train, test, score = _pairs(result, data, scenes)
        return Ancillary(train.as_heads(), test.as_heads(), score, standardise)
    check_has_heads(result)
    fitted_on, tested_on = _tree_scenes(result, data, scenes)
    heads = [observe(result.model, inputs) for inputs in (fitted_on, tested_on.inputs)]
    return Ancillary(heads[0], heads[1], partial(_accuracy, result, tested_on), standardise)


def refitted_delta_br(result: Result, scenes: int, refits: int) -> list[float]:
    """ΔBR on validation scenes, once for each of several sets of training scenes that do not overlap.

    Args:
        result: Of a PrediNet, on generated scenes.
        scenes: How many are in each set.
        refits: How many sets there are.
    """
    check_has_heads(result)
    inputs = last_inputs(result)
    training = inputs.train.examples.inputs
    if scenes * refits > len(training):
        raise SrprError(f"{refits} sets of {scenes:,} scenes are more than the {len(training):,} training scenes.")
    validation = inputs.held_out["validation_"].examples
    scored_on = observe(result.model, validation.inputs)
    found = []
    for start in range(0, scenes * refits, scenes):
        fitted_on = observe(result.model, training[start : start + scenes])
        trees = Ancillary(fitted_on, scored_on, partial(_accuracy, result, validation))
        found.append(trees.measures()["delta_br"])
    return found


def _feature_groups(result: Result, features: int) -> dict[str, slice]:
    """The named parts of an object's looks, where its encoder has such; or else each feature on its own."""
    first = result.stages[0]
    widths = {f"feature {number}": 1 for number in range(features)}
    if encoder_part(first.encoder).reads in ("local_slots", "regions"):
        widths = widths_of_looks(first.recipe.slot_width)
    edges = pairwise(accumulate(widths.values(), initial=0))
    return {name: slice(*edge) for name, edge in zip(widths, edges, strict=True)}


def rules(result: Result, data: UserData = None, scenes: int | None = None) -> PairRule:
    """The relation of `pair_net` as a few nested rules, with the `accuracy` that the model keeps if it uses them.

    Args:
        result: Of an experiment with `reasoner="pair_net"`.
        data: As in `ancillary`.
        scenes: How many training scenes the rules are fitted on. The default is the profile's.
    """
    if not _relates_pairs(result):
        raise SrprError('Rules are read from the Result of an experiment with reasoner="pair_net", and no extension.')
    train, test, score = _pairs(result, data, scenes)
    return PairRule(train, test, _feature_groups(result, len(relation_weights(result))), score)
