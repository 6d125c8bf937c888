"""A trained network's answers on a whole dataset, from which the accuracies of section 3 are taken."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.core.batching import in_batches
from srpr.core.loop import Watch
from srpr.core.loss import Examples
from srpr.core.network import EachPanel, Network, TaskMLP, TransferHead, by_picture, by_scene
from srpr.core.schedule import VALIDATION, Schedule

LIVE_UNITS = "live_units"


def scenes_at_once(schedule: Schedule) -> int:
    """How many scenes to evaluate at a time, so that it takes about as much memory as a training step."""
    return min(100, 4 * schedule.batch_size)


def relations(network: Network, data: Examples, size: int = 100) -> Float[np.ndarray, "n ... outputs"]:
    """The reasoner's output for each scene, or for each panel. It takes `size` scenes at a time."""
    panels = data.inputs.shape[1] if network.chooses else None
    questions = data.questions.repeat(panels, axis=0) if panels else data.questions
    of_picture = eqx.Partial(Network.relations, replace(network, head=None))
    return by_scene(in_batches(of_picture, by_picture(data.inputs, network.chooses), questions, size=size), panels)


def _head_and_its_inputs(
    network: Network | TaskMLP | TransferHead | EachPanel, data: Examples, size: int
) -> tuple[Any, Examples]:
    """The task MLP, and the reasoner's outputs that it reads. Run apart, each of the two is compiled only once."""
    if not isinstance(network, Network):
        return network, data
    return network.head, data._replace(inputs=relations(network, data, size))


def answer_logits(network: Network, data: Examples, size: int = 100) -> Float[np.ndarray, "n questions answers"]:
    """The network's score for each answer to each question."""
    head, read = _head_and_its_inputs(network, data, size)
    return in_batches(head, *read[:2], size=size)


def predict(network: Network, data: Examples, size: int = 100) -> Int[np.ndarray, "n questions"]:
    """The network's answer to each question."""
    return answer_logits(network, data, size).argmax(-1)


def live_units(network: Network, data: Examples, size: int = 100) -> int:
    """How many units of the task MLP's first layer are on for some question. With none, no gradient gets through."""
    head, read = _head_and_its_inputs(network, data, size)
    hidden = in_batches(head.hidden, *read[:2], size=size)
    return int(hidden.any(axis=(0, 1)).sum())


def correct(network: Network, data: Examples, size: int = 100) -> Bool[np.ndarray, "n questions"]:
    """Which questions the network gets right."""
    return predict(network, data, size) == data.answers


def validator(schedule: Schedule, validation: Examples | None, size: int = 100) -> Watch | None:
    """What adds the validation accuracy and the live units to the curve, if the schedule stops on convergence."""
    rule = schedule.plateau
    if rule is None or validation is None:
        return None

    def watch(model: Network, step: int) -> dict[str, float]:
        if step % rule.check_every:
            return {}
        head, read = _head_and_its_inputs(model, validation, size)
        accuracy = 100 * float(correct(head, read, size).mean())
        return {VALIDATION: accuracy, LIVE_UNITS: live_units(head, read, size)}

    return watch
