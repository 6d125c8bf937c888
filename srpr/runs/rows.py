"""A result as rows of the tidy tables."""

import os
from functools import cache

from srpr.data.files import load_relations_game
from srpr.data.relations_game import relations_game
from srpr.data.scenes import LabelledScenes
from srpr.data.sort_of_clevr import QUESTIONS
from srpr.runs.result import Result
from srpr.runs.tables import CELL, Row
from srpr.settings import BENCHMARKS, PROFILES, Experiment

AUTHORS_FILE = "SRPR_COLUMN_PATTERNS"  # the environment variable that names a 3task_col_patts file to score on
_CURVE_POINTS = 20


def identity(experiment: Experiment) -> Row:
    """The columns that say which experiment a row is from."""
    names = {"encoder": str(experiment.encoder), "reasoner": str(experiment.reasoner), "settings": experiment.digest}
    return {name: getattr(experiment, name) for name in CELL} | names


def table1_rows(result: Result) -> list[Row]:
    """The cells of Table 1 that a result fills: one, or Sort-of-CLEVR's two."""
    e, metrics = result.experiment, result.metrics
    halves = {f"soc_{half}": f"{half}_" for half in ("nonrelational", "relational")}
    return [
        identity(e)
        | {
            "benchmark": column,
            "settings": result.runs[-1].record["digest"],  # which covers a user's own code and data
            "accuracy": metrics[f"{half}accuracy"],
            "stage1_accuracy": metrics[f"{half or 'stage1_'}accuracy"],
            "control_accuracy": metrics[f"control_{half}accuracy"],
            "seconds": result.seconds,
        }
        for column, half in (halves if e.benchmark == "soc" else {e.benchmark: ""}).items()
    ]


def curve_rows(result: Result) -> list[Row]:
    """Stage 1's training accuracy, averaged over each twentieth of its steps."""
    settings, curve = result.experiment.stage1(), result.runs[0].curve
    parts = curve.groupby(curve.index * _CURVE_POINTS // len(curve)).agg({"step": "max", "accuracy": "mean"})
    which = {name: str(getattr(settings, name)) for name in ("encoder", "reasoner", "task")} | {"seed": settings.seed}
    return [
        {"profile": result.experiment.profile, **which, "step": int(step), "accuracy": round(accuracy, 1)}
        for step, accuracy in zip(parts["step"], parts["accuracy"], strict=True)
    ]


def question_kind_rows(result: Result) -> list[Row]:
    """Sort-of-CLEVR's accuracy on each kind of question, with the blind guess's."""
    e, metrics = result.experiment, result.metrics
    return [
        identity(e)
        | {
            "question": e.question,
            "kind": kind,
            "accuracy": metrics[name],
            "control_accuracy": metrics[f"control_{name}"],
        }
        for kind in QUESTIONS
        if (name := f"{kind}_accuracy") in metrics
    ]


@cache
def _unseen_objects(task: str, n: int) -> dict[str, LabelledScenes]:
    sets = {objects: relations_game(task, n, objects=objects) for objects in ("hexominoes", "stripes")}
    if task == "column_patterns" and os.environ.get(AUTHORS_FILE):
        sets["authors"] = load_relations_game(os.environ[AUTHORS_FILE])
    return sets


def held_out_rows(result: Result) -> list[Row]:
    """The final model's accuracy on objects that no stage has seen, for the models that read pixels."""
    e = result.experiment
    if e.encoder == "gt" or e.benchmark == "soc":
        return []
    sets = _unseen_objects(BENCHMARKS[e.benchmark][-1], PROFILES[e.profile].analysis_scenes)
    return [identity(e) | {"objects": name} | result.evaluate(scenes) for name, scenes in sets.items()]
