"""Whatever decides a result names its run, and a stored run opens with the code that trained it, and with no other."""

import json
import shutil
from dataclasses import replace
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.core import ClosedJaxpr

import srpr
from srpr.experiments import loading
from srpr.parts.own import fingerprints
from srpr.settings import PROFILES, pretraining
from tests.test_leaks import noise

ON_GT = {"encoder": "gt", "benchmark": "between_columns", "profile": "smoke"}


class Mine(eqx.Module):
    weight: jax.Array
    fixed: jax.Array
    scale: float

    def __init__(self, objects, features, *, key, scale=1.0, dtype=jnp.float32):
        self.weight = jax.random.normal(key, (features, 4), dtype)
        self.fixed = jnp.eye(4)
        self.scale = scale

    def __call__(self, objects, training):
        return self.scale * objects.sum(0) @ self.weight @ jax.lax.stop_gradient(self.fixed)


def digest(**fields):
    return srpr.Experiment(**{"profile": "smoke"} | fields).digest


@pytest.mark.parametrize("jit", [jax.jit, eqx.filter_jit])
def test_a_constant_of_a_compiled_helper_counts(jit):
    def rule_with(constant):
        helper = jit(lambda scores: scores * constant[: scores.shape[-1]])
        return lambda scores: jax.nn.softmax(helper(scores))

    constants = (np.ones(6, np.float32), np.ones(6, np.float32), np.arange(6, dtype=np.float32))
    first, again, edited = (digest(**ON_GT, attention=rule_with(constant)) for constant in constants)
    assert first == again != edited


def test_a_constant_of_a_loss_term_counts_on_all_the_scenes():
    def extension(share):
        class Some(srpr.Extension):
            def loss_term(self, scenes, inputs, slots):
                count = int(share * len(scenes))
                return lambda network, training: count * network.reasoner.relation_weights.sum()

        return Some

    assert digest(**ON_GT, extensions=[extension(0.1)]) != digest(**ON_GT, extensions=[extension(0.5)])


def test_all_of_a_task_counts():
    def generator(flipped_from):
        def generate(n, seed, split):
            scenes = noise(n, [seed, len(split)])
            return replace(scenes, labels=np.where(np.arange(n) < flipped_from, scenes.labels, 1 - scenes.labels))

        return generate

    scenes = noise(40)
    tasks = [
        srpr.Task("t", scenes),
        srpr.Task("t", replace(scenes, classes=("cat", "dog"))),
        srpr.Task("t", replace(scenes, classes=("dog", "cat"))),
        srpr.Task("t", scenes, easy=lambda some: some.labels == 0),
        srpr.Task("t", scenes, easy=lambda some: some.labels == 1),
        srpr.Task("t", scenes, more_tests={"more": noise(4, 1)}),
        srpr.Task("t", scenes, more_tests={"more": noise(4, 2)}),
        srpr.Task("t", generate=generator(90)),
        srpr.Task("t", generate=generator(100)),
    ]
    assert len({digest(benchmark=task, recipe={"scenes": 100}) for task in tasks}) == len(tasks)
    assert digest(benchmark=tasks[0]) == digest(benchmark=srpr.Task("t", noise(40)))


def test_options_of_any_kind_give_a_name_each():
    def rules():
        for t in (1, 2):

            def rule(scores, t=t):
                return jax.nn.softmax(t * scores)

            yield rule

    assert [str(srpr.Experiment(attention=rule).attention) for rule in rules()] == ["rule(t=1)", "rule(t=2)"]
    scales = [*np.arange(2), np.ones(4), np.zeros(4)]
    titles = [str(srpr.Experiment(reasoner=partial(Mine, scale=scale)).reasoner) for scale in scales]
    assert titles[:2] == ["Mine(scale=0)", "Mine(scale=1)"] and len(set(titles)) == 4


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    recipe = {"weight_decay": 1.0, "learning_rate": 0.1}
    experiment = srpr.Experiment(**ON_GT, reasoner=partial(Mine, scale=-1.0), recipe=recipe)
    return srpr.run(experiment, tmp_path_factory.mktemp("mine"))


def test_a_weight_that_gets_no_gradient_stays_as_it_is(mine):
    np.testing.assert_array_equal(mine.model.reasoner.fixed, np.eye(4))
    new, _, under_which_it_decayed, _ = fingerprints(mine.model, np.zeros((6, 14), np.float32))
    assert new != under_which_it_decayed


@pytest.mark.parametrize("as_released", [False, True])
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_run_opens_with_its_own_options_alone_under_any_jax(mine, tmp_path, monkeypatch, as_released, upgraded):
    folder = mine.export(tmp_path / "copy")
    record = json.loads((folder / "run.json").read_text())
    if as_released:
        del record["shapes"]["signatures"]
    if upgraded:
        record["versions"]["jax"] = "0.9.0"
        monkeypatch.setattr(ClosedJaxpr, "pretty_print", lambda *_, **__: "another text")
    (folder / "run.json").write_text(json.dumps(record))
    test = srpr.relations_game("between_columns", 20)
    assert (srpr.load(folder, partial(Mine, scale=-1.0)).probabilities(test) == mine.probabilities(test)).all()
    with pytest.raises(srpr.SrprError, match="no longer computes"):
        srpr.load(folder, Mine)


def test_other_options_are_refused_with_or_without_a_users_task(tmp_path):
    task = srpr.Task("mine", srpr.relations_game("between_columns", 60, split="train"))
    reasoner = partial(Mine, scale=-1.0)
    result = srpr.run(srpr.Experiment(**ON_GT | {"benchmark": task}, reasoner=reasoner), tmp_path)
    for tasks in ([], [task]):
        assert srpr.load(result.runs[0].folder, reasoner, *tasks).metrics == result.metrics
        with pytest.raises(srpr.SrprError, match="no longer computes"):
            srpr.load(result.runs[0].folder, Mine, *tasks)


def test_a_bfloat16_weight_is_refused_by_name(tmp_path):
    with pytest.raises(srpr.SrprError, match="reasoner.weight is bfloat16"):
        srpr.run(srpr.Experiment(**ON_GT, reasoner=partial(Mine, dtype=jnp.bfloat16)), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def on_slots(tmp_path_factory):
    experiment = srpr.Experiment(encoder="sa", reasoner="slot_predinet", profile="smoke")
    return srpr.run(experiment, tmp_path_factory.mktemp("slots"))


@pytest.mark.parametrize("is_gone", [False, True])
def test_a_run_opens_after_its_profile_has_changed_or_gone(on_slots, monkeypatch, is_gone):
    other_slots = {"relations_game": pretraining("smoke", "relations_game", 0).changed(octaves=1)}
    changed = replace(PROFILES["smoke"], recipe=PROFILES["cpu"].recipe, slots=other_slots)
    monkeypatch.setitem(PROFILES, "smoke", changed)
    if is_gone:
        monkeypatch.setattr(loading, "PROFILES", {name: PROFILES[name] for name in PROFILES if name != "smoke"})
    opened = srpr.load(on_slots.runs[1].folder)
    test = srpr.relations_game("column_patterns", 20, split="test")
    assert opened.as_scored.evaluate(test)["accuracy"] == on_slots.metrics["accuracy"]
    assert opened.experiment.digest == on_slots.runs[1].record["digest"]


def test_an_export_opens_alone_and_a_bare_copy_says_what_it_lacks(on_slots, tmp_path):
    exported = shutil.move(on_slots.export(tmp_path / "model"), tmp_path / "far" / "away")
    test = srpr.relations_game("column_patterns", 20)
    opened = srpr.load(exported)
    assert opened.metrics == on_slots.metrics and (opened.probabilities(test) == on_slots.probabilities(test)).all()
    assert srpr.load(opened.export(tmp_path / "again")).metrics == on_slots.metrics

    (tmp_path / "notes" / "mine.txt").parent.mkdir()
    (tmp_path / "notes" / "mine.txt").write_text("mine")
    with pytest.raises(srpr.SrprError, match="in use"):
        on_slots.export(tmp_path / "notes")
    bare = shutil.copytree(on_slots.runs[0].folder, tmp_path / "bare")
    with pytest.raises(srpr.SrprError, match=f"Copy the folder {on_slots.pretraining.folder.name}.*export"):
        srpr.load(bare)
