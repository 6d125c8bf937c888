"""A user's own encoder and reasoner, through the store."""

from functools import partial

import equinox as eqx
import jax
import numpy as np
import pytest
from jax.extend.core import ClosedJaxpr

import srpr
from srpr.experiments.own_code import with_own_code
from srpr.experiments.stages import load_stage1

SCALE = 1.0


def helper(x):
    return SCALE * x


class Pooled(eqx.Module):
    mlp: eqx.nn.MLP  # which holds functions among its leaves

    def __init__(self, objects, features, *, key, width=8):
        self.mlp = eqx.nn.MLP(features, 5, width, 1, key=key)

    def __call__(self, objects, training):
        return helper(jax.vmap(self.mlp)(objects).sum(0))


class Rows(eqx.Module):
    linear: eqx.nn.Linear

    def __init__(self, side, *, key):
        self.linear = eqx.nn.Linear(3 * side, 4, key=key)

    def __call__(self, image):
        return jax.vmap(self.linear)(image.reshape(len(image), -1) / 255)


def digest(**fields):
    return with_own_code(srpr.Experiment(**{"encoder": "gt"} | fields).stage1()).digest


def test_own_parts_train_load_and_are_recorded(tmp_path):
    study = srpr.Study("smoke", out=tmp_path)
    first, again = (study.run(encoder=Rows, reasoner=Pooled) for _ in range(2))
    test = srpr.relations_game("column_patterns", n=20, split="test")
    assert first.runs == again.runs and again.evaluate(test)["accuracy"] == first.metrics["accuracy"]
    assert type(again.model.reasoner) is Pooled and type(again.model.encoder) is Rows
    untrained = Pooled(36, 4, key=jax.random.split(jax.random.key(0), 3)[1]).mlp.layers[0].weight
    assert 0 < np.abs(again.model.reasoner.mlp.layers[0].weight - untrained).max() < 0.05
    study.record_cells(first)
    assert study.table("table1")[0][["encoder", "reasoner"]].to_numpy().tolist() == [["Rows", "Pooled"]]
    with pytest.raises(srpr.SrprError, match="class of your own, Rows"):
        load_stage1(first.runs[0])


def test_any_change_to_what_it_computes_names_another_run(monkeypatch):
    def same_name(call):
        return type("Pooled", (Pooled,), {"__call__": call})

    plain = digest(reasoner=Pooled)
    assert plain == digest(reasoner=same_name(lambda self, x, t: Pooled.__call__(self, x, t)))
    others = [
        digest(reasoner=partial(Pooled, width=9)),
        digest(reasoner=same_name(lambda self, x, t: Pooled.__call__(self, x * np.arange(34), t))),
        digest(reasoner=same_name(lambda self, x, t: Pooled.__call__(self, x * np.arange(1, 35), t))),
        digest(reasoner=same_name(lambda self, x, t: Pooled.__call__(self, x * t.progress if t else x, t))),
        digest(reasoner=same_name(lambda self, x, t: Pooled.__call__(self, jax.lax.stop_gradient(x), t))),
    ]
    monkeypatch.setitem(globals(), "SCALE", 1.000001)
    assert len({plain, *others, digest(reasoner=Pooled)}) == len(others) + 2


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"reasoner": Rows}, r"Rows\(objects, features, key=key\).*TypeError"),
        ({"reasoner": lambda n, features, key: lambda objects, training: objects}, r"a vector, not shape \(6, 34\)"),
        ({"encoder": lambda side, key: lambda image: image.ravel()}, "a row for each object"),
    ],
)
def test_a_part_that_breaks_the_contract_is_refused_before_any_training(tmp_path, fields, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.run(srpr.Experiment(**{"encoder": "sa", "profile": "cpu"} | fields), tmp_path)
    assert not list(tmp_path.iterdir())


class WithBatchNorm(eqx.Module):
    norm: eqx.nn.BatchNorm

    def __init__(self, objects, features, *, key):
        self.norm = eqx.nn.BatchNorm(features, axis_name="batch", mode="batch")

    def __call__(self, objects, training):
        return objects.sum(0)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"reasoner": WithBatchNorm}, "BatchNorm"),
        ({"attention": lambda scores: scores.max()}, r"\(scores\) failed|must return"),
        ({"attention": lambda scores: scores[:1]}, r"shape \(3,\), not \(1,\)"),
        ({"attention": lambda scores: np.exp(scores)}, r"\(scores\) failed with Tracer"),
        ({"penalty": lambda weight: weight, "strength": 1}, r"shape \(\), not \(34, 8\)"),
        ({"reasoner": Pooled, "penalty": "l1", "strength": 1}, "`relation_weights`, and Pooled has none"),
        ({"reasoner": Pooled, "attention": "sparsemax"}, "attention=attention.*unexpected keyword"),
        ({"reasoner": Pooled, "recipe": {"heads": 3}}, "has the size `heads`"),
    ],
)
@pytest.mark.usefixtures("unchecked_shapes")
def test_what_a_part_cannot_do_is_refused_before_any_training(tmp_path, fields, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.run(srpr.Experiment(**{"encoder": "gt", "profile": "cpu"} | fields), tmp_path)
    assert not list(tmp_path.iterdir())


def test_parts_of_one_name_can_be_told_apart():
    def sharpened(by):
        return lambda scores: jax.nn.softmax(by * scores)

    reasoners = [Pooled, partial(Pooled, width=9), type("关系", (Pooled,), {}), type("网络", (Pooled,), {})]
    experiments = [srpr.Experiment(encoder="gt", reasoner=reasoner) for reasoner in reasoners]
    assert [str(e.reasoner) for e in experiments] == ["Pooled", "Pooled(width=9)", "关系", "网络"]
    assert experiments[0].digest != experiments[1].digest
    assert experiments[2].stage1().model_dump()["reasoner"]["title"] == "关系"
    rules = [sharpened(1), sharpened(2), lambda scores: jax.nn.sigmoid(scores)]
    assert len({str(srpr.Experiment(attention=rule).attention) for rule in rules}) == 3


def test_a_users_rule_and_penalty_train_as_ours_do(tmp_path):
    def mean_size(weight):
        return abs(weight).mean()

    shared = {"encoder": "gt", "benchmark": "between_columns", "profile": "smoke", "strength": 5.0}
    ours = srpr.run(srpr.Experiment(attention="sparsemax", penalty="l1", **shared), tmp_path)
    theirs = srpr.run(srpr.Experiment(attention=srpr.sparsemax, penalty=mean_size, **shared), tmp_path)
    assert ours.runs != theirs.runs
    assert theirs.curves["loss"].to_numpy() == pytest.approx(ours.curves["loss"].to_numpy(), rel=1e-4)
    steeper = theirs.experiment.changed(penalty=lambda weight: 2 * mean_size(weight))
    assert steeper.digest != theirs.experiment.digest


def test_an_edited_helper_is_compiled_again(tmp_path, monkeypatch):
    experiment = srpr.Experiment(encoder="gt", reasoner=Pooled, benchmark="between_columns", profile="smoke")
    before = srpr.run(experiment, tmp_path)
    monkeypatch.setitem(globals(), "SCALE", 100.0)
    assert srpr.run(experiment, tmp_path).curves["loss"][0] > 2 * before.curves["loss"][0]
    with pytest.raises(srpr.SrprError, match="no longer computes"):
        srpr.load(before.runs[0].folder, Pooled)


def test_a_notebook_and_a_script_name_a_run_alike_and_one_that_was_named_in_colour_opens(tmp_path, monkeypatch):
    experiment = srpr.Experiment(encoder="gt", reasoner=Pooled, benchmark="between_columns", profile="smoke")
    in_a_script = experiment.digest
    monkeypatch.setattr(jax._src.pretty_printer, "CAN_USE_COLOR", True)
    assert experiment.digest == in_a_script

    by_default = ClosedJaxpr.pretty_print  # which is in colour wherever JAX can use that
    with monkeypatch.context() as as_released:
        as_released.setattr(ClosedJaxpr, "pretty_print", lambda traced, **_options: by_default(traced))
        stored = srpr.run(experiment, tmp_path).runs
    assert stored[0].record["digest"] != in_a_script
    assert stored == srpr.load(stored[0].folder, Pooled).runs


def test_a_penalty_sees_each_heads_outputs(tmp_path):
    def first_head(outputs):
        assert outputs.shape[1:] == (3, 8 + 4)
        return (outputs[:, 0] ** 2).mean()

    recipe = {"heads": 3, "steps": 200, "learning_rate": 0.01}
    fields = {"encoder": "gt", "reasoner": "slot_predinet", "benchmark": "same", "profile": "smoke", "recipe": recipe}
    result = srpr.run(srpr.Experiment(**fields, penalty=first_head, strength=10), tmp_path)
    slots = srpr.relations_game("same", 50).slots
    outputs = jax.vmap(result.model.relations, (0, None))(slots, None).reshape(50, 3, -1)
    first, *others = np.square(outputs).mean((0, 2))
    assert first < 0.1 * max(others)
    with pytest.raises(srpr.SrprError, match="`attention` method"):
        digest(reasoner=Pooled, penalty=lambda outputs: outputs.sum(), strength=1)
