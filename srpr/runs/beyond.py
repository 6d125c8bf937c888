"""Results as rows of the tables behind the claims and the extensions."""

import numpy as np
import pandas as pd

from srpr.analysis.rules import Rule, named_properties
from srpr.analysis.segmentation import match_by_overlap
from srpr.data.tasks import generate
from srpr.errors import SrprError
from srpr.models.batching import in_batches
from srpr.models.extensions.assembly import moves
from srpr.runs.result import Result
from srpr.runs.rows import identity, table1_rows
from srpr.runs.tables import Row
from srpr.settings import BENCHMARKS, PROFILES
from srpr.training.curriculum import relations


def miss_row(result: Result) -> Row:
    """Accuracy beside the share of objects lost. For Slot Attention, also on the scenes with and without a loss."""
    e = result.experiment
    row = identity(e) | {"missing": e.missing, "lost": e.missing, "accuracy": result.metrics["accuracy"]}
    if result.slots:
        scenes = generate(BENCHMARKS[e.benchmark][-1], PROFILES[e.profile].transfer.test_scenes, 0, "test")
        assert scenes.masks is not None
        overlaps = match_by_overlap(scenes.masks, result.slots.segment(scenes.images).masks)[1]
        right = pd.Series(100.0 * (result.predict(scenes) == result.examples(scenes).answers[:, 0]))
        whole = ~(overlaps <= 0.5).any(1)
        row["lost"] = (overlaps <= 0.5).sum() / np.isfinite(overlaps).sum()
        row |= {"found_accuracy": right[whole].mean(), "missed_accuracy": right[~whole].mean()}
    return row


def extension_rows(name: str, result: Result, baseline: Result) -> list[Row]:
    """An extension's cells beside the same model's without it."""
    rows = []
    for row, plain in zip(table1_rows(result), table1_rows(baseline), strict=True):
        half = row["benchmark"].removeprefix("soc_") + "_" if result.experiment.benchmark == "soc" else ""
        validation = [run.metrics[f"validation_{half}accuracy"] for run in (result, baseline)]
        more = dict(zip(("validation_accuracy", "validation_baseline"), validation, strict=True))
        rows.append({"extension": name} | row | {"baseline": plain["accuracy"]} | more)
    return rows


def read_as_rules(result: Result) -> tuple[list[Rule], Row]:
    """A rule for each truth value, and the test accuracy with the rules in place of the encoder and the reasoner."""
    e = result.experiment
    task, n, seen = BENCHMARKS[e.benchmark][-1], PROFILES[e.profile].analysis_scenes, moves(e.stage1())
    if "spatial_bias" not in e.extensions:
        raise SrprError("The rules speak of the three places in a line, so they need a model with spatial_bias.")
    train, test = (
        generate(task, n, e.seed, "train"),
        generate(task, PROFILES[e.profile].transfer.test_scenes, 0, "test"),
    )
    known, unknown, asked = named_properties(train, seen), named_properties(test, seen), result.examples(test)
    values = relations(result.model, result.examples(train)).reshape(len(known), -1)
    rules = [Rule(known, column) for column in values.T]
    said = np.stack([rule(unknown) for rule in rules], axis=-1).reshape(len(test), -1).astype(np.float32)
    right = in_batches(result.model.head, said, asked.questions, size=1000).argmax(-1) == asked.answers
    row = {"accuracy": result.metrics["accuracy"], "rules_accuracy": round(100 * float(right.mean()), 2)}
    return rules, identity(e) | row | {"nodes": sum(rule.tree.tree_.node_count for rule in rules)}
