"""The sparsity measures of a trained model, and its relations as rules."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise

import equinox as eqx
import numpy as np
from jaxtyping import Float

from srpr.beyond.analysis.pairs import PairRule, Pairs, Properties, observe_pairs
from srpr.beyond.found_objects import PlaceLast
from srpr.beyond.local.found import ObjectFinder
from srpr.beyond.local.looks import widths_of_looks
from srpr.beyond.reasoners.pair_net import PairNet
from srpr.checks.errors import SrprError, SrprWarning
from srpr.core.batching import in_batches
from srpr.core.layers import POSITION
from srpr.core.network import Network, by_picture, relation_weights_of
from srpr.core.sparsity import Ancillary, observe
from srpr.data.task import Task
from srpr.data.tasks import UserData
from srpr.data.user_data import TaskScenes
from srpr.experiments.inputs import StageInputs, stage_inputs
from srpr.experiments.network_rules import NetworkRules
from srpr.experiments.result import Result
from srpr.experiments.subject import Subject, reasoner_name, subject_of

_STANDARD_ERRORS = 2  # by which a model must beat the blind guess, for its rules to mean anything


def relation_weights(result: Result) -> Float[np.ndarray, "features relations"]:
    """The matrix that all heads share."""
    weights = relation_weights_of(result.model.reasoner)
    if weights is None:
        raise SrprError(f"Relation weights are for pair_net, predinet and slot_predinet, not {reasoner_name(result)}.")
    return np.asarray(weights)


def last_inputs(result: Result, data: UserData = None) -> StageInputs:
    """The scenes of the last stage, as its model read them."""
    return stage_inputs(result.stages[-1], subject_of(result, data).task, result.pretraining)


def _pairs(subject: Subject) -> tuple[Pairs, Pairs, Callable[[np.ndarray], float]]:
    """The pairs to fit on, those to test on, and the accuracy with other values of the relation on the latter."""
    (_, train), (_, test) = subject.sets
    tested = observe_pairs(subject.network, subject.pictures(test))
    report = eqx.Partial(PairNet.report, subject.network.reasoner)

    def score(values: Float[np.ndarray, "pairs *one"]) -> float:
        return subject.accuracy(test, in_batches(report, tested.objects, tested.with_values(values.ravel())))

    return observe_pairs(subject.network, subject.pictures(train)), tested, score


def ancillary(
    result: Result | Network, data: UserData | Task = None, scenes: int | None = None, standardise: bool = True
) -> Ancillary:
    """Trees in the place of a reasoner's relations: fitted on the last stage's training scenes, scored on its test.

    Args:
        result: A result, or a `Network` that you trained yourself. Its reasoner is a PrediNet, `pair_net`, or one of
            your own with an `attention` method.
        data: For a `Network`, a Task with the scenes that it was trained and tested on; of bare scenes, a fifth are
            held out. For a result that `srpr.load` opened without its scenes, what `srpr.run` was given.
        scenes: How many training scenes the trees see. The default is the profile's, or 500.
        standardise: Whether each relation is scaled to a variance of 1 first.
    """
    subject = subject_of(result, data, scenes)
    weights = relation_weights_of(subject.network.reasoner)
    weights = None if weights is None else np.asarray(weights)
    if isinstance(subject.network.reasoner, PairNet):
        fitted, tested, score = _pairs(subject)
        return Ancillary(fitted.as_heads(), tested.as_heads(), score, standardise, weights)
    subject.check_has_heads()
    (_, train), (_, test) = subject.sets
    heads = [observe(subject.network, subject.pictures(examples)) for examples in (train, test)]
    return Ancillary(heads[0], heads[1], partial(subject.accuracy, test), standardise, weights)


def refitted_delta_br(result: Result, scenes: int, refits: int) -> list[float]:
    """ΔBR on validation scenes, once for each of several sets of training scenes that do not overlap.

    Args:
        result: Of a PrediNet, on generated scenes.
        scenes: How many are in each set.
        refits: How many sets there are.
    """
    subject = subject_of(result)
    subject.check_has_heads()
    inputs = last_inputs(result)
    training = inputs.train.examples.inputs
    if scenes * refits > len(training):
        raise SrprError(f"{refits} sets of {scenes:,} scenes are more than the {len(training):,} training scenes.")
    validation = inputs.held_out["validation_"].examples
    scored_on = observe(result.model, subject.pictures(validation))
    found = []
    for start in range(0, scenes * refits, scenes):
        fitted_on = observe(result.model, by_picture(training[start : start + scenes], result.model.chooses))
        trees = Ancillary(fitted_on, scored_on, partial(subject.accuracy, validation))
        found.append(trees.measures()["delta_br"])
    return found


def _properties(subject: Subject, scenes: TaskScenes, pairs: Pairs) -> Properties:
    """What a rule about pairs may speak of: measured looks and size, the scenes' own factors, or else each feature."""
    if isinstance(subject.slots, ObjectFinder):
        widths = widths_of_looks(subject.slots.slot_shape[1])
        edges = pairwise(accumulate(widths.values(), initial=0))
        looks = {name: pairs.objects[..., slice(*edge)] for name, edge in zip(widths, edges, strict=True)}
        return looks | {"size": subject.slots.widths(scenes.pictures)[..., None]}
    factors = {name: values for name, values in (scenes.factors or {}).items() if name not in ("x", "y")}
    if subject.reads_slots and factors and all(values.shape == pairs.objects.shape[:2] for values in factors.values()):
        return {name.replace("_", " "): values[..., None] for name, values in factors.items()}
    first = POSITION if isinstance(subject.network.encoder, PlaceLast) and subject.reads_slots else 0  # as in `slots`
    looks = range(pairs.objects.shape[-1] - POSITION)
    return {f"feature {first + number}": pairs.objects[..., number, None] for number in looks}


def _why_no_rule(subject: Subject, accuracy: float) -> str | None:
    """If a model does no better than answering without a look at the scene, its relation means nothing."""
    train, test = (scenes.quiz() for scenes, _ in subject.sets)
    guessed = float((train.best_guess(test) == test.answers).mean())
    error = np.sqrt(guessed * (1 - guessed) / len(test.answers))
    if accuracy / 100 > guessed + _STANDARD_ERRORS * error:
        return None
    return (
        f"There is no rule to read: on {len(test.answers):,} test scenes the model scores {accuracy:.1f}%, which is no "
        f"better than a blind guess, at {guessed:.1%}."
    )


def _pair_rule(subject: Subject) -> PairRule:
    (train, _), (test, _) = subject.sets
    fitted, tested, score = _pairs(subject)
    rule = PairRule(fitted, tested, _properties(subject, train, fitted), _properties(subject, test, tested), score)
    rule.problem = _why_no_rule(subject, rule.model_accuracy) or rule.problem
    return rule


def rules(result: Result | Network, data: UserData | Task = None, scenes: int | None = None) -> NetworkRules | PairRule:
    """The rule that a model follows, in words. Print it. It warns if no short rule fits.

    Args:
        result: A result, whose last stage is read, or its `stage1`, or a `Network` that you trained yourself.
        data: As in `ancillary`.
        scenes: How many training scenes the rules are learned from. The default is the profile's, or 500.

    Returns:
        `NetworkRules`: a sentence for each question, learned from the model's answers, with its `agreement` with the
        model and the `accuracy` that it earns alone. For `pair_net` it is a `PairRule`: the one relation, as a few
        nested rules on how two objects differ, with the `accuracy` of the model when it uses them.
    """
    subject = subject_of(result, data, scenes)
    found = _pair_rule(subject) if isinstance(subject.network.reasoner, PairNet) else NetworkRules(subject)
    if found.problem:
        warnings.warn(found.problem, SrprWarning, stacklevel=2)
    return found
