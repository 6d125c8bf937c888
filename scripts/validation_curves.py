"""The curves from which the `faithful` profile's steps were fixed: `python -m scripts.validation_curves`.

They are of seed 0, and no test scene is scored. The rows replace results/validation_curves.csv.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from srpr.core.curriculum import example_batches
from srpr.core.loop import Watch, fit
from srpr.core.loss import AnswerLoss, Examples
from srpr.core.schedule import VALIDATION, Curve
from srpr.core.scoring import correct, relations
from srpr.experiments.experiment import Experiment
from srpr.experiments.inputs import stage_inputs
from srpr.experiments.slots import SHIPPED
from srpr.parts.build import new_task_mlp
from srpr.parts.stages import train_network
from srpr.settings import Stage1, Stage2
from srpr.store.places import REFERENCE

FIRST_STAGES = [  # encoder, reasoner, task, batch size, steps
    ("cnn", "predinet", "between_columns", 32, 20_000),
    ("gt", "slot_predinet", "between_columns", 32, 40_000),
    ("sa", "slot_predinet", "between_columns", 32, 40_000),
    ("sa", "mha", "between_columns", 32, 30_000),
    ("gt", "relation_net", "between_columns", 32, 30_000),
    ("cnn", "predinet", "row_matching", 32, 40_000),
    ("cnn", "predinet", "row_matching", 64, 20_000),
    ("gt", "slot_predinet", "row_matching", 32, 60_000),
    ("gt", "slot_predinet", "row_matching", 64, 40_000),
    ("sa", "slot_predinet", "row_matching", 32, 60_000),
    ("sa", "slot_predinet", "sort_of_clevr", 32, 60_000),
    ("gt", "relation_net", "sort_of_clevr", 32, 40_000),
]
SECOND_STAGES = [  # each after the profile's own stage 1
    (*model, benchmark, 32, 80_000)
    for model in (("cnn", "predinet"), ("sa", "slot_predinet"))
    for benchmark in ("bc_cp", "bc_rm")
]


def _every(steps: int, validation: Examples) -> Watch:
    def watch(model: Any, step: int) -> dict[str, float]:
        return {} if step % steps else {VALIDATION: 100 * float(correct(model, validation).mean())}

    return watch


def _training_and_validation(stage: Stage1 | Stage2, first: Stage1) -> tuple[Examples, Examples]:
    inputs = stage_inputs(stage, None, first.pretraining and SHIPPED.at(first.pretraining))
    return inputs.train.examples, inputs.held_out["validation_"].examples


def curve_of(experiment: Experiment, schedule: dict[str, int]) -> Curve:
    """The curve of an experiment's last stage, under some changes to its schedule."""
    first = experiment.stage1()
    train, validation = _training_and_validation(first, first)
    second = experiment.stage2()
    if second is None:
        longer = first.changed(recipe=first.recipe.changed(**schedule))
        return train_network(longer, train, watch=_every(2500, validation))[1]

    network, _ = train_network(first, train)
    train, validation = (
        examples._replace(inputs=relations(network, examples)) for examples in _training_and_validation(second, first)
    )
    mlp = new_task_mlp(second, train.inputs.shape[-1], train.questions.shape[-1])
    batches = partial(example_batches, train)
    return fit(mlp, AnswerLoss(), batches, second.recipe.changed(**schedule), watch=_every(10_000, validation))[1]


def rows_of(encoder: str, reasoner: str, benchmark: str, batch_size: int, steps: int) -> Iterator[dict[str, Any]]:
    """A row for each check of one run."""
    cell = {"encoder": encoder, "reasoner": reasoner, "benchmark": benchmark}
    for point in curve_of(Experiment(**cell, profile="faithful"), {"batch_size": batch_size, "steps": steps}):
        if VALIDATION in point:
            yield cell | {"batch_size": batch_size, "step": point["step"], VALIDATION: round(point[VALIDATION], 2)}


if __name__ == "__main__":
    rows = [row for trial in (*FIRST_STAGES, *SECOND_STAGES) for row in rows_of(*trial)]
    pd.DataFrame(rows).to_csv(REFERENCE / "validation_curves.csv", index=False)
