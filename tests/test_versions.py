"""A table has one row for one version of a user's code, however many seeds it ran on."""

import numpy as np
import pytest

import srpr
from srpr.reports.rows import table1_rows
from tests.test_frozen import cells
from tests.test_identity import Mine
from tests.test_own_images import squares

CELLS = srpr.Frozen(cells)
GENERATED = srpr.Task("drawn", generate=lambda n, seed, split: squares(n, seed=10 * seed + len(split)))


@pytest.mark.parametrize(
    "fields",
    [
        {"encoder": "gt", "benchmark": "same"},
        {"encoder": CELLS, "benchmark": GENERATED},
        {"encoder": CELLS, "benchmark": srpr.Task("given", squares(60)), "recipe": {"scenes": 20}},
    ],
)
def test_two_seeds_of_one_class_make_one_row_also_when_loaded(tmp_path, fields):
    studies = [srpr.Study("smoke", seed, tmp_path) for seed in (0, 1)]
    results = [study.run(reasoner=Mine, **fields) for study in studies]
    assert results[0].stages[0].code != results[1].stages[0].code
    assert studies[0].cells(results)["seeds"].tolist() == [2]
    loaded = [srpr.load(result.runs[0].folder, Mine, CELLS, *result.experiment.tasks) for result in results]
    assert len(np.unique([table1_rows(result)[0]["code"] for result in results + loaded])) == 1
