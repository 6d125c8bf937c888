"""The untrained control of an experiment of one stage. A curriculum's is among its metrics."""

from dataclasses import replace
from typing import Any

from srpr.experiments.result import Result
from srpr.experiments.sparsity import last_inputs
from srpr.parts.build import build_network
from srpr.parts.stages import transfer
from srpr.settings import PROFILES, Stage2


def untrained(result: Result, **changes: Any) -> Result:
    """The same network with its first weights, under a task MLP of the same size that is trained as a stage 2 is.

    Only its `model` differs from the result's: score it with `evaluate`. `changes` are to the task MLP's schedule.
    """
    first = result.stages[0]
    data = last_inputs(result.stage1).train.examples
    answers = len(result.stage1.classes)
    chooses = result.stage1_model.chooses
    network = build_network(first, data.inputs, data.questions.shape[-1], answers, chooses)
    recipe = PROFILES[result.experiment.profile].transfer.changed(head=first.recipe.head).changed(**changes)
    settings = Stage2(source=first, task=first.task, recipe=recipe, seed=first.seed)
    control, _ = transfer(settings, network, data, answers=answers, chooses=chooses)
    return replace(result.stage1, model=control)
