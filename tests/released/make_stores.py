"""Write `<release>.zip`, an output folder as that release left it. Run it with the release's code, never with today's:

mkdir /tmp/released && git archive 8b5d429 | tar -x -C /tmp/released
PYTHONPATH=/tmp/released python tests/released/make_stores.py 8b5d429

    store/         a run for each of `cases.py`, without the copies of the slots that ship with srpr
    exports/       the cases that were exported
    *.csv          the tables that a `Study` recorded
    results/       the first rows of every table that the release's notebooks wrote
    expected.json  each case's folder, metrics, classes and probabilities
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
from cases import CASES, RELEASES

import srpr

RELEASE_ROOT = Path(srpr.__file__).parents[1]
FIRST_LINES = 3  # of a table, with its headings


def probabilities(result, scenes):
    """Only the third release has a method for this."""
    if hasattr(result, "probabilities"):
        return result.probabilities(scenes)
    inputs, questions, *_ = result.examples(scenes)
    return np.squeeze(jax.nn.softmax(jax.jit(jax.vmap(result.model))(inputs, questions)))


def stored(name, case, out, scratch):
    """Run a case, and return its result with what a later srpr must say of it."""
    where = scratch if case.exported else out
    result = srpr.run(case.experiment(case.own(where)), where, data=case.data and case.data())
    folder = result.export(out / "exports" / name) if case.exported else result.runs[-1].folder
    return result, {
        "folder": folder.relative_to(out).as_posix(),
        "metrics": result.metrics,
        "classes": getattr(result, "classes", None),
        "probabilities": np.asarray(probabilities(result, case.scenes()), float).round(6).tolist(),
    }


def record_tables(release, result, out):
    study = srpr.Study("smoke", 0, out)
    study.record_cells(result)
    if release != RELEASES[0]:
        study.record("ablation", [{"width": 8, "name": "café", "accuracy": 91.5}], by=["width"])
    for table in RELEASE_ROOT.glob("results/**/*.csv"):
        copy = out / table.relative_to(RELEASE_ROOT)
        copy.parent.mkdir(exist_ok=True, parents=True)
        copy.write_bytes(b"".join(table.read_bytes().splitlines(keepends=True)[:FIRST_LINES]))


def make(release, out, scratch):
    results = {}
    expected = {}
    for name, case in CASES[release].items():
        print(name, flush=True)
        results[name], expected[name] = stored(name, case, out, scratch)
    record_tables(release, next(iter(results.values())), out)
    (out / "expected.json").write_text(json.dumps(expected), encoding="utf-8")
    for shipped in (RELEASE_ROOT / "srpr" / "weights").iterdir():
        shutil.rmtree(out / "store" / shipped.name, ignore_errors=True)
    shutil.make_archive(str(Path(__file__).with_name(release)), "zip", out)


if __name__ == "__main__":
    print(f"Running {RELEASE_ROOT}")
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as scratch:
        make(sys.argv[1], Path(out).resolve(), Path(scratch).resolve())
