"""A dataset, a reasoner and an extension that srpr has never heard of, through everything that its own go through."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import srpr
from srpr.data.task import Dataset
from srpr.data.tasks import TASKS
from srpr.reports.rows import variant
from srpr.reports.sweep_rows import sweep_row

SPLITS = ("train", "validation", "test")


def dots(n, seed, split):
    """Three dots of random brightness, in the three thirds of a wide picture. Returns the pictures and brightnesses."""
    rng = np.random.default_rng([seed, SPLITS.index(split)])
    brightness = rng.integers(40, 256, (n, 3))
    images = np.zeros((n, 16, 30), np.uint8)
    for third in range(3):
        images[:, 5:11, 10 * third + 2 : 10 * third + 8] = brightness[:, third, None, None]
    return images, brightness


def brightest(n, seed, split):
    images, brightness = dots(n, seed, split)
    return srpr.LabelledScenes(images=images, labels=np.array(["left", "middle", "right"])[brightness.argmax(1)])


def rising(n, seed, split):
    images, brightness = dots(n, seed, split)
    return srpr.LabelledScenes(images=images, labels=brightness[:, 2] > brightness[:, 0])


class Picker(eqx.Module):
    """Each head picks two objects by fixed queries, and reports their differences."""

    queries: jax.Array
    relation_weights: jax.Array
    rule: object = eqx.field(static=True)

    def __init__(self, objects, features, *, key, heads=2, attention=jax.nn.softmax):
        first, second = jax.random.split(key)
        self.queries = jax.random.normal(first, (heads, 2, features))
        self.relation_weights = jax.random.normal(second, (features, 3)) / features**0.5
        self.rule = attention

    def attention(self, objects):
        return self.rule(self.queries @ objects.T)

    def __call__(self, objects, training):
        chosen = self.attention(objects) @ objects
        return ((chosen[:, 0] - chosen[:, 1]) @ self.relation_weights).ravel()


class Scaled(eqx.Module):
    encoder: eqx.Module
    gain: jax.Array

    def __call__(self, scene):
        return self.gain * self.encoder(scene)


class Gain(srpr.Extension):
    start: float = 2.0

    def encoder(self, encoder, host):
        return Scaled(encoder, jnp.asarray(self.start))

    def loss_term(self, scenes, inputs, slots):
        return lambda network, training: 10 * network.encoder.gain


CURRICULUM = (srpr.Task("brightest", generate=brightest), srpr.Task("rising?", generate=rising))
FIELDS = {
    "reasoner": Picker,
    "benchmark": CURRICULUM,
    "extensions": [Gain(start=1.5)],
    "attention": "sparsemax",
    "penalty": "l1",
    "strength": 0.01,
    "recipe": {"heads": 5, "steps": 150, "batch_size": 32, "scenes": 500, "test_scenes": 100, "learning_rate": 0.005},
    "transfer": {"steps": 150, "batch_size": 64, "scenes": 500, "test_scenes": 100},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return srpr.Study("smoke", out=tmp_path_factory.mktemp("outside"))


@pytest.fixture(scope="module")
def result(study):
    return study.run(**FIELDS)


def test_they_learn_a_curriculum(result):
    assert result.stage1.classes == ("left", "middle", "right")
    assert result.metrics["stage1_accuracy"] > 60 and result.metrics["accuracy"] > 70  # chance is 33 and 50
    assert type(result.model.reasoner) is Picker and result.model.reasoner.queries.shape[0] == 5
    assert result.model.encoder.gain < 1.3  # the extension's loss has pulled it down from 1.5
    assert result.evaluate(rising(100, 0, "test"))["accuracy"] == result.metrics["accuracy"]


def test_they_are_stored_under_their_names_and_open_again(study, result):
    assert result.runs[1].folder.name.startswith("cnn-Picker-brightest-to-rising_-seed0-")
    assert study.run(**FIELDS).runs == result.runs
    assert study.experiment(**FIELDS | {"extensions": [Gain]}).digest != result.experiment.digest
    with pytest.raises(srpr.SrprError, match="class of your own, Picker"):
        srpr.load(result.runs[1].folder)
    opened = srpr.load(result.runs[1].folder, Picker, Gain(start=1.5))
    images = rising(30, 1, "test").images
    assert opened.metrics == result.metrics and (opened.predict(images) == result.predict(images)).all()
    with pytest.raises(srpr.SrprError, match="your own scenes"):
        srpr.ancillary(opened)
    whole = srpr.load(result.runs[1].folder, Picker, Gain(start=1.5), *CURRICULUM)
    assert srpr.ancillary(whole).accuracy == pytest.approx(result.metrics["accuracy"])


def test_they_reach_the_tables(study, result):
    study.record_cells(result)
    (row,) = study.table("table1")[0].to_dict("records")
    assert (row["reasoner"], row["benchmark"]) == ("Picker", "brightest-to-rising?")
    assert row["accuracy"] == result.metrics["accuracy"]
    assert "heads=5" in row["variant"] and "Gain(start=1.5)" in row["variant"]
    assert study.cells([result])["mean"].tolist() == [row["accuracy"]]


def test_they_get_the_trees_and_the_explorer(result):
    trees = srpr.ancillary(result)
    assert [len(head) for head in trees.trees] == [3] * 5
    assert trees.accuracy_with(trees.test.relation_values) == pytest.approx(result.metrics["accuracy"])
    assert np.isfinite(sweep_row(result)["delta_hard"])
    assert [(slider.min, slider.max) for slider in srpr.explore(result).sliders] == [(1, 20), (1, 5), (1, 3)]


def test_a_changed_generator_names_another_run():
    def darker(n, seed, split):
        scenes = rising(n, seed, split)
        return srpr.LabelledScenes(images=scenes.images // 2, labels=scenes.labels)

    digests = {srpr.Experiment(benchmark=srpr.Task("t", generate=make)).digest for make in (rising, rising, darker)}
    assert len(digests) == 2


@pytest.mark.slow
def test_a_dataset_in_the_package_needs_only_its_line_in_the_table(tmp_path, monkeypatch):
    task = srpr.Task("rising", generate=rising, dataset=Dataset(name="dots", shape=(16, 30)))
    monkeypatch.setitem(TASKS, "rising", task)
    result = srpr.run(srpr.Experiment(encoder="sa", benchmark="rising", profile="smoke"), tmp_path)
    assert result.slots.image_shape == (16, 30) and srpr.load(result.runs[0].folder).metrics == result.metrics


def test_our_default_size_is_a_variant_of_a_class_with_another():
    assert variant(srpr.Experiment(reasoner=Picker, recipe={"heads": 16})) == {"variant": "heads=16"}
    assert variant(srpr.Experiment(recipe={"heads": 16})) == {"variant": ""}
