"""The `cpu` profile's side experiments: `python -m scripts.cpu_trials [TABLE ...]`.

They chose that profile's settings, or change one of them at a time. No notebook shows them, since they are no part of
the replication. The rows go to the profile's output folder, and scripts/publish.py commits them.
"""

import argparse
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

import srpr
from scripts.notebook_cells import definitions
from srpr.api.measures import observe
from srpr.api.paper import CURRICULA, identity, table1_rows
from srpr.api.training import stage_inputs, train_network
from srpr.models import Network
from srpr.reports.table1 import MODELS
from srpr.settings.recipes import LEARNING_RATES
from srpr.settings.schema import Recipe

Fields = dict[str, Any]  # the arguments of one experiment


def changed(encoder: str, reasoner: str, benchmark: str, **recipe: Any) -> Fields:
    """A cell of Table 1, with some changes to its recipe."""
    return {"encoder": encoder, "reasoner": reasoner, "benchmark": benchmark, "recipe": recipe}


def usual_recipe(encoder: str, reasoner: str, benchmark: str) -> Recipe:
    """The profile's recipe for that cell's stage 1."""
    return srpr.Experiment(**changed(encoder, reasoner, benchmark), profile="cpu").stage1().recipe


def short_run(encoder: str, reasoner: str, benchmark: str, rate: float) -> Fields:
    """A quarter of the scenes and of the steps, or half of the steps on Row Matching."""
    full = usual_recipe(encoder, reasoner, benchmark)
    steps = full.steps // 2 if benchmark == "rm_rp" else full.steps // 4
    return changed(encoder, reasoner, benchmark, steps=steps, scenes=full.scenes // 4, learning_rate=rate)


SEARCH = [
    short_run(*model, benchmark, rate)
    for model, benchmark, rate in product(MODELS, ("bc_cp", "rm_rp", "soc"), LEARNING_RATES)
]
SLOW = [
    ("gt", "relation_net", "soc"),
    ("sa", "relation_net", "soc"),
    ("cnn", "predinet", "bc_rm"),
    ("sa", "mha", "rm_rp"),
]
FOLLOW_UPS = {
    "3× steps": [changed(*cell, steps=3 * usual_recipe(*cell).steps) for cell in SLOW],
    "3× width": [changed("gt", "relation_net", "soc", g=(192,) * 3, f=(384, 300), head=(384, 384))],
    "Table 3's task MLP": [
        changed("gt", "slot_predinet", "soc", head=(16,)),
        changed("gt", "relation_net", "soc", head=(16,)),
        changed("gt", "slot_predinet", "rm_rp", head=(8,)),
    ],
    "no easy start": [
        changed("gt", "slot_predinet", "rm_rp", easy_start=0),
        changed("cnn", "predinet", "rm_rp", easy_start=0),
    ],
}
EQUAL_WORK = [  # the CNN RelationNet trains for 2 and 4 times as long as the one on slots
    changed("sa", "relation_net", "bc_cp", steps=2 * 4000),
    changed("sa", "relation_net", "soc", steps=4 * 5000),
]
REMOVALS = [
    changed("gt", "slot_predinet", benchmark) | {"missing": share}
    for share, benchmark in product((0.05, 0.15, 0.3), CURRICULA)
]
STRENGTHS_TRIED = {
    "bc_cp": {"l1": (0.01, 0.1, 0.3, 1.0, 10.0), "entropy": (0.001, 0.01, 0.1, 1.0)},
    "rm_rp": {"l1": (0.01, 0.1, 0.3), "entropy": (0.001, 0.01)},  # upwards, until the large weights were halved
}


def strength_trials(out: Path) -> list[Fields]:
    """Both swept models under each of the `STRENGTHS_TRIED`."""
    sweep = definitions("08_sparsity_sweep", out)
    return [
        sweep.one_run(encoder, penalty, benchmark=benchmark)
        for encoder, (benchmark, tried) in product(sweep.MODELS, STRENGTHS_TRIED.items())
        for penalty in sweep.penalties(tried)
    ]


def search(study: srpr.Study) -> None:
    """Score each learning rate by the mean of stage 1's and the final validation accuracy."""
    for fields in SEARCH:
        trial = study.run(**fields)
        score = (trial.metrics["stage1_validation_accuracy"] + trial.metrics["validation_accuracy"]) / 2
        rate = fields["recipe"]["learning_rate"]
        study.record("search", [identity(trial.experiment) | {"learning_rate": rate, "score": score}])


def follow_ups(study: srpr.Study) -> None:
    """Change one thing in stage 1."""
    for change, group in FOLLOW_UPS.items():
        for fields in group:
            study.record("follow_ups", [row | {"change": change} for row in table1_rows(study.run(**fields))])


def equal_work(study: srpr.Study) -> None:
    """Give the RelationNet on slots as much time as the one on the CNN."""
    for seed, fields in product(study.settings.seeds, EQUAL_WORK):
        study.record("equal_work", table1_rows(study.run(**fields, seed=seed)))


def misses(study: srpr.Study) -> None:
    """Remove true objects at random. Notebook 11 records the table's other rows."""
    for seed, fields in product(study.settings.seeds, REMOVALS):
        result = study.run(**fields, seed=seed)
        removed = {"missing": fields["missing"], "lost": fields["missing"]}
        study.record("misses", [identity(result.experiment) | removed | {"accuracy": result.metrics["accuracy"]}])


def strengths(study: srpr.Study) -> None:
    """Measure how far each strength of a penalty thins the weights."""
    strength_row = definitions("08_sparsity_sweep", study.out).strength_row
    for fields in strength_trials(study.out):
        study.record("strengths", [strength_row(study.run(**fields))])


def peaks(study: srpr.Study) -> None:
    """Watch the SA Slot PrediNet's attention sharpen as it trains."""
    settings = study.experiment(encoder="sa", reasoner="slot_predinet").stage1()
    examples = stage_inputs(settings, None, study.pretraining("relations_game")).train.examples

    def watch(network: Network, step: int) -> dict[str, float]:
        return {"peak": observe(network, examples.inputs[:100]).peaks.mean()}

    _, curve = train_network(settings, examples, watch=watch)
    study.record("peaks", pd.DataFrame(curve)[["step", "accuracy", "peak"]])


TABLES = {make.__name__: make for make in (search, follow_ups, equal_work, misses, strengths, peaks)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)} (default: all)")
    parser.add_argument("--out", help="default: outputs/cpu")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"there is no table {', '.join(sorted(unknown))}. Choose from {', '.join(TABLES)}.")
    for name in args.tables or TABLES:
        TABLES[name](srpr.Study("cpu", 0, args.out))
        print(f"{name}.csv: recorded")
