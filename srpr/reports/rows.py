"""A result as rows of Table 1, and of the tables around it."""

import os
from collections.abc import Collection
from functools import cache

import pandas as pd

from srpr.beyond.analysis.shortcuts import CUED_TASKS, cue_answers, cue_use
from srpr.beyond.analysis.summary import SHIPPED_RUN
from srpr.beyond.extensions.relation_mask import RelationMask
from srpr.checks.errors import SrprError
from srpr.core.relations_game import ASKED, relations_game
from srpr.core.scenes import LabelledScenes
from srpr.data.files import load_relations_game
from srpr.data.tasks import TASKS, benchmark_name, generate
from srpr.experiments.describe import as_words, differences
from srpr.experiments.experiment import Experiment
from srpr.experiments.result import Result
from srpr.reports.table1 import CODE, COLUMNS, CURRICULA, MODELS
from srpr.settings import PROFILES, Stage1, Stage2
from srpr.store.tables import VARIANT, Row

AUTHORS_FILE = "SRPR_COLUMN_PATTERNS"  # the environment variable that names a 3task_col_patts file to score on
_CURVE_POINTS = 20


def _cell(experiment: Experiment) -> Row:
    return {
        "profile": experiment.profile,
        "encoder": str(experiment.encoder),
        "reasoner": str(experiment.reasoner),
        "benchmark": experiment.benchmark_name,
        "seed": experiment.seed,
    }


def _pretraining(first: Stage1) -> Row:
    """The folder of the slots that a run read."""
    slots = first.pretraining
    return {"pretraining": f"{slots.label}-{slots.digest}" if slots else "none"}


def _origin(result: Result) -> Row:
    """The version of any code of the user's, and a mark if the run was shipped."""
    code = result.stages[0].version or result.stages[0].code
    version = {CODE: f"v{code}"} if code else {}  # the letter keeps a spreadsheet from making it a number
    return version | ({SHIPPED_RUN: True} if result.shipped else {})


def _scenes(result: Result) -> list[str | None]:
    """Each stage's fingerprint of a user's scenes. Where the seed draws them from a task, it is that task's."""
    fingerprints = []
    for stage, task, stated in zip(result.stages, result.tasks, result.experiment.tasks, strict=False):
        is_generated = task and task.is_own and task.train is None
        is_drawn = task and stated.given and task.test is stated.test and "scenes" in result.experiment.recipe
        fingerprints.append(stated.fingerprint if is_generated or is_drawn else stage.data)
    return fingerprints


def identity(experiment: Experiment) -> Row:
    """The columns that say which cell of a table an experiment belongs to, its hash, and its pretraining."""
    return _cell(experiment) | {"settings": experiment.digest} | _pretraining(experiment.stage1())


def _is_of_an_earlier_recipe(row: Row) -> bool:
    is_ours = (row["encoder"], row["reasoner"]) in MODELS and row["benchmark"] in COLUMNS and not row[CODE]
    if row["profile"] != "faithful" or row[VARIANT] or not is_ours or "settings" not in row:
        return False
    named = ("profile", "encoder", "reasoner", "seed", "attention", "penalty", "strength")
    fields = {name: row[name] for name in named if name in row}
    benchmark = row["benchmark"] if row["benchmark"] in CURRICULA else "soc"
    recipe = {"positions": bool(row.get("positions", True))}
    return row["settings"] != Experiment(**fields, benchmark=benchmark, recipe=recipe).digest


def of_an_earlier_recipe(name: str, rows: pd.DataFrame) -> pd.Series:
    """For each row of a table, whether it is of the replication's Table 1 or sweep as an earlier release trained it."""
    is_earlier = [name in ("table1", "sweeps") and _is_of_an_earlier_recipe(row) for row in rows.to_dict("records")]
    return pd.Series(is_earlier, rows.index, dtype=bool)


def variant(experiment: Experiment, fingerprints: Collection[str | None] = (), besides: Collection[str] = ()) -> Row:
    """The column that says how it differs from that cell's plain experiment, in ways that no other column does."""
    found = differences(experiment, list(fingerprints))
    return {VARIANT: as_words({name: value for name, value in found.items() if name not in besides})}


def identity_of(result: Result, besides: Collection[str] = ()) -> Row:
    """The columns of `identity` and of `variant`, for a result, which also knows the scenes that it was given."""
    runs = {"settings": result.runs[-1].record["digest"]} | _pretraining(result.stages[0])
    return _cell(result.experiment) | runs | variant(result.experiment, _scenes(result), besides) | _origin(result)


def columns_of(result: Result) -> dict[str, str]:
    """The columns of a table that a result fills, each with the prefix of its metrics."""
    name = result.experiment.benchmark_name
    groups = result.experiment.tasks[-1].columns
    return {f"{name}_{group}": f"{group}_" for group in groups} or {name: ""}


def table1_rows(result: Result) -> list[Row]:
    """The cells of Table 1 that a result fills: one, or Sort-of-CLEVR's two."""
    metrics = result.metrics
    is_curriculum = len(result.stages) == 2
    which = identity_of(result)
    live_units = {name: metrics[name] for name in ("stage1_live_units", "live_units") if name in metrics}
    return [
        which
        | live_units
        | {
            "benchmark": column,
            "accuracy": metrics[f"{prefix}accuracy"],
            "stage1_accuracy": metrics["stage1_accuracy" if is_curriculum else f"{prefix}accuracy"],
            "control_accuracy": metrics.get(f"control_{prefix}accuracy"),
            "seconds": result.seconds,
        }
        for column, prefix in columns_of(result).items()
        if f"{prefix}accuracy" in metrics
    ]


def extension_rows(name: str, result: Result, baseline: Result) -> list[Row]:
    """An extension's cells beside the same model's without it."""
    reasoner = result.model.reasoner
    gates = {"open_gates": int((reasoner.gates() > 0).sum())} if isinstance(reasoner, RelationMask) else {}
    prefixes = columns_of(result)
    rows = []
    for row, plain in zip(table1_rows(result), table1_rows(baseline), strict=True):
        validation = f"validation_{prefixes[row['benchmark']]}accuracy"
        beside = {
            "variant": plain["variant"],
            "baseline": plain["accuracy"],
            "validation_accuracy": result.metrics[validation],
            "validation_baseline": baseline.metrics[validation],
        }
        rows.append({"extension": name} | row | beside | gates)
    return rows


def curve_rows(result: Result) -> list[Row]:
    """Stage 1's training accuracy, averaged over each twentieth of its steps."""
    first = result.stages[0]
    curve = result.runs[0].curve
    part_of_row = curve.index * _CURVE_POINTS // len(curve)
    parts = curve.groupby(part_of_row).agg({"step": "max", "accuracy": "mean"})
    of_stage2 = [f"transfer_{name}" for name in result.experiment.transfer]
    which = _cell(result.experiment) | {"task": first.task} | variant(result.experiment, _scenes(result)[:1], of_stage2)
    which |= _origin(result)
    del which["benchmark"]
    return [
        which | {"step": int(step), "accuracy": round(accuracy, 1)}
        for step, accuracy in zip(parts["step"], parts["accuracy"], strict=True)
    ]


def question_kind_rows(result: Result) -> list[Row]:
    """The accuracy on each kind of question, with the control's, where a task asks several kinds."""
    metrics = result.metrics
    task = result.experiment.tasks[-1]
    kinds = getattr(task.sample, "kind_names", ()) if task.columns else ()
    which = identity_of(result, besides=["question"])
    return [
        which
        | {
            "question": result.experiment.question,
            "kind": kind,
            "accuracy": metrics[f"{kind}_accuracy"],
            "control_accuracy": metrics[f"control_{kind}_accuracy"],
        }
        for kind in kinds
        if f"{kind}_accuracy" in metrics
    ]


def authors_column_patterns() -> LabelledScenes | None:
    """The authors' file that the environment names, if it names one."""
    path = os.environ.get(AUTHORS_FILE)
    if not path:
        return None
    scenes = load_relations_game(path)
    asked = set(scenes.tasks.tolist())
    wanted = set(range(len(ASKED["column_patterns"])))
    if asked != wanted or len(scenes.classes) != 2:
        raise SrprError(
            f"{AUTHORS_FILE} names {path}, which is not a 3task_col_patts file: it should ask the tasks "
            f"{sorted(wanted)} with two classes, and asks {sorted(asked)} with {len(scenes.classes)}."
        )
    return scenes


@cache
def _unseen_objects(task: str, n: int) -> dict[str, LabelledScenes]:
    sets = {objects: relations_game(task, n, objects=objects, split="all") for objects in ("hexominoes", "stripes")}
    if task == "column_patterns" and (authors := authors_column_patterns()):
        sets["authors"] = authors
    return sets


def _is_generated(result: Result) -> bool:
    return not any(stage.data for stage in result.stages)


def held_out_rows(result: Result) -> list[Row]:
    """The final model's accuracy on Relations Game objects that no stage has seen, if it reads pixels."""
    experiment = result.experiment
    task = experiment.tasks[-1]
    if experiment.encoder == "gt" or not task.dataset or task.dataset.name != "relations_game":
        return []
    trained_on = result.tasks[-1]
    if trained_on is None or trained_on.sample.images.shape[1:3] != task.dataset.shape:
        return []
    if result.classes != task.sample.quiz().answer_names:
        return []
    sets = _unseen_objects(task.name, PROFILES[experiment.profile].analysis_scenes)
    which = identity_of(result)
    return [which | {"objects": name} | result.as_scored.evaluate(scenes) for name, scenes in sets.items()]


def _cue_rows(result: Result, number: int, stage: Stage1 | Stage2) -> list[Row]:
    """One stage's model against each cue of its task, on that stage's test scenes."""
    task = TASKS[stage.task]
    scenes = generate(task.name, stage.recipe.test_scenes, 0, "test")
    scored = result if number == len(result.stages) else result.stage1
    answers = scored.as_scored.predict(scenes).reshape(len(scenes), -1)
    name = benchmark_name([task])
    rows = []
    for cued in [f"{name}_{group}" for group in task.columns] or [name]:
        if cued not in CUED_TASKS:
            continue
        asked = CUED_TASKS[cued].asked(scenes)
        accuracy = 100 * (answers == asked.answers)[asked.scored].mean()
        for cue, guesses in cue_answers(cued, scenes).items():
            use = cue_use(answers[asked.scored], guesses[asked.scored], asked.answers[asked.scored])
            rows.append({"stage": number, "task": cued, "cue": cue, "accuracy": accuracy} | use._asdict())
    return rows


def cue_rows(result: Result) -> list[Row]:
    """For each stage and each cue of its task: how the model answers where the cue is right, and where it misleads."""
    if not _is_generated(result):
        return []
    rows = [row for number, stage in enumerate(result.stages, start=1) for row in _cue_rows(result, number, stage)]
    which = identity_of(result)
    return [which | row for row in rows]
