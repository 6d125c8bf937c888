"""Training until validation accuracy levels off."""

import equinox as eqx
import numpy as np
import pytest

import srpr
from srpr.core.loop import fit
from srpr.core.schedule import VALIDATION, Plateau, course
from srpr.settings import Schedule

RULE = Plateau(check_every=200, least_steps=400, least_gain=1, least_accuracy=60)
SCHEDULE = Schedule(steps=2000, batch_size=1, learning_rate=1, warmup=10, optimiser="adam", plateau=RULE)


@pytest.mark.parametrize(
    ("accuracies", "end"),
    [
        ([90, 90], 500),
        ([90], 2000),  # too early to tell
        ([70, 90, 90, 90.5], 1000),  # by step 600 it has gained 20 since step 300, and by 800 only 0.5 since 400
        ([70, 90, 50, 92, 92, 92, 92], 2000),
        ([50] * 9, 2000),  # chance is no plateau
        ([90, 90, 99], 500),  # what happens while cooling changes nothing
    ],
)
def test_where_a_run_ends_by_hand(accuracies, end):
    curve = [{"step": 200 * (i + 1), VALIDATION: accuracy} for i, accuracy in enumerate(accuracies)]
    assert course(SCHEDULE, curve).end == end


def test_the_rate_falls_only_after_levelling_off():
    ahead = course(SCHEDULE, [{"step": step, VALIDATION: 90} for step in (200, 400)])
    assert ahead.rates(np.array([4, 100, 400, 450, 499])).tolist() == pytest.approx([0.5, 1, 1, 0.5, 0.01])
    assert ahead.progress(np.array([200, 450])).tolist() == [0.5, 1]


@pytest.mark.parametrize(("keeps_best", "kept"), [(True, 150), (False, 250)])
def test_a_run_ends_with_the_weights_of_its_best_check(keeps_best, kept):
    accuracies = {50: 60, 100: 80, 150: 80, 200: 70, 250: 79}  # of two that tie, the later is kept
    schedule = SCHEDULE.changed(steps=250, learning_rate=0.1, plateau=RULE.changed(keeps_best=keeps_best))
    seen = {}

    def watch(weight, step):
        seen[step] = float(weight)
        return {VALIDATION: accuracies[step]}

    weight, _ = fit(np.zeros(()), lambda w, *_: (w, {}), lambda _, steps, __: steps, schedule, 0, watch=watch)
    assert len(set(seen.values())) == 5 and float(weight) == seen[kept]


def test_the_best_weights_outlast_an_interruption(tmp_path, interrupted):
    rule = RULE.changed(check_every=50, keeps_best=True)
    recipe = {"steps": 200, "plateau": rule, "standardised": True}
    experiment = srpr.Experiment(
        encoder="gt", reasoner="slot_predinet", benchmark="between_columns", profile="smoke", recipe=recipe
    )
    unbroken = srpr.run(experiment, tmp_path / "unbroken")
    with interrupted():
        srpr.run(experiment, tmp_path)
    resumed = srpr.run(experiment, tmp_path)
    assert eqx.tree_equal(resumed.model, unbroken.model)
    assert resumed.metrics["validation_accuracy"] == pytest.approx(resumed.curves[VALIDATION].max())


def test_both_stages_stop_early_on_validation_scenes(tmp_path):
    soon = {"steps": 5000, "plateau": RULE.changed(least_steps=200, least_gain=101, least_accuracy=0)}
    experiment = srpr.Experiment(encoder="gt", reasoner="slot_predinet", profile="smoke", recipe=soon, transfer=soon)
    curves = srpr.run(experiment, tmp_path).curves
    assert curves.groupby("stage")["step"].max().tolist() == [250, 250]
    assert curves.dropna(subset=VALIDATION)["step"].tolist() == [200, 200]
