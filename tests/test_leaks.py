"""No test scene is ever trained on, each class is split, and a task's scenes cannot change under it."""

import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import srpr
from srpr.core.schedule import Plateau
from srpr.data.tasks import with_data
from srpr.experiments import resolve

BY_HEART = {"steps": 400, "batch_size": 64, "learning_rate": 0.01, "head": (64,), "optimiser": "adam"}
PLATEAU = {"plateau": Plateau(check_every=50, least_steps=50, least_gain=1, least_accuracy=0)}


def noise(n, seed=0, labels=None, **more):
    rng = np.random.default_rng(seed)
    images = rng.integers(256, size=(n, 8, 8, 3), dtype=np.uint8)
    return srpr.LabelledScenes(images=images, labels=rng.permutation(n) % 2 if labels is None else labels, **more)


def pictures(*sets):
    return {image.tobytes() for scenes in sets for image in scenes.images}


def planned(benchmark, **fields):
    experiment = srpr.Experiment(benchmark=benchmark, profile="smoke", **fields)
    return resolve.plan(experiment, experiment.tasks)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.slow
def test_random_labels_score_at_chance_with_copies_planted_everywhere(tmp_path, seed):
    pool = noise(700, seed)
    first_test, second_test, further = pool[:150], pool[150:300], pool[300:450]
    with_all_tests = np.arange(550)
    first = srpr.Task("first", pool[with_all_tests], first_test)
    second = srpr.Task("second", pool[np.r_[:550, 150:300]], second_test, more_tests={"further": further})
    experiment = srpr.Experiment(benchmark=(first, second), seed=seed, recipe=BY_HEART, transfer=BY_HEART)
    with pytest.warns(srpr.SrprWarning, match="no better than its control"):
        result = srpr.run(experiment, tmp_path)

    assert result.stage1.evaluate(pool[450:550])["accuracy"] > 90  # it does learn by heart whatever it is shown
    three_standard_errors = 3 * 50 / 150**0.5
    for name in ("stage1_accuracy", "accuracy", "further_accuracy"):
        assert abs(result.metrics[name] - 50) < three_standard_errors, name
    assert "100 to train on and 150 to test; 450 copies" in result.sources[0]
    assert "100 to train on and 150 to test; 600 copies" in result.sources[1]
    with pytest.warns(srpr.SrprWarning, match="no better than its control"):
        assert srpr.load(result.runs[1].folder).sources == result.sources
    with pytest.warns(srpr.SrprWarning):
        opened = srpr.load(result.runs[1].folder, second, first)
    assert pictures(opened.tasks[0].train) == pictures(pool[450:550])


@given(seed=st.integers(0, 1000), has_test=st.booleans(), validates=st.booleans())
def test_no_held_out_picture_is_in_any_training(seed, has_test, validates):
    rng = np.random.default_rng(seed)
    pool = noise(300, seed)

    def task(name):
        train, test, more = (pool[rng.integers(300, size=n)] for n in (400, 30, 10))
        return srpr.Task(name, train, test if has_test else None, more_tests={"more": more})

    changes = PLATEAU if validates else {}
    stages, tasks = planned((task("a"), task("b")), encoder="sa", recipe=changes, transfer=changes)
    splits = [task.given for task in tasks]
    tested = pictures(*(scenes for split in splits for scenes in split.tests))
    validated = pictures(*(split.validation for split in splits if validates))
    assert not pictures(*(split.train for split in splits)) & (tested | validated) and not tested & validated
    images = splits[0].train.images
    assert stages[0].pretraining.data == hashlib.sha256(repr(images.shape).encode() + images.tobytes()).hexdigest()[:16]


def test_a_generated_stage_leaves_out_a_users_test_pictures():
    trained_on = srpr.relations_game("between_columns", 50, split="train")
    mine = srpr.Task("mine", srpr.relations_game("same", 50), trained_on[:10])
    _, (first, _) = planned(("between_columns", mine))
    assert pictures(first.given.train) == pictures(trained_on[10:])


@pytest.mark.slow
def test_slots_that_have_seen_a_test_picture_are_refused(tmp_path):
    scenes = noise(40)
    slots = srpr.pretrain(scenes, kind="paper", steps=4, out=tmp_path)
    with pytest.raises(srpr.SrprError, match="pretrained on 8 of the test scenes"):
        srpr.run(srpr.Experiment(encoder=slots, benchmark=srpr.Task("t", scenes)), tmp_path / "unused")
    assert not (tmp_path / "unused").exists()
    planned(srpr.Task("t", scenes, noise(10, 1)), encoder=slots)


def test_slots_of_ours_that_learn_from_a_users_test_picture_are_refused(tmp_path):
    experiment = srpr.Experiment(encoder="sa", benchmark="soc", profile="smoke")
    pretrained_on = srpr.sort_of_clevr(experiment.stage1().pretraining.scenes, split="train")
    train, test = (srpr.sort_of_clevr(20, seed=1, split=split) for split in ("train", "test"))
    with pytest.raises(srpr.SrprError, match='pretrained on 7 of the test scenes.*split="test"'):
        srpr.run(experiment, tmp_path / "unused", data=(train, pretrained_on[:7]))
    assert not (tmp_path / "unused").exists()
    (first,) = resolve.plan(experiment, with_data(experiment.tasks, (pretrained_on, test))).stages
    assert first.pretraining == experiment.stage1().pretraining


@pytest.mark.parametrize(
    ("generate", "message"),
    [(lambda n, seed, split: noise(n, seed), "ignores `split`"), (lambda n, *_: noise(n, None), "each time")],
)
def test_a_generator_that_ignores_its_arguments_is_refused(generate, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.Experiment(benchmark=srpr.Task("t", generate=generate))


@pytest.mark.parametrize(("sizes", "tested"), [([10] * 10, [2] * 10), ([95, 5], [19, 1]), ([2, 2], [1, 1])])
def test_each_class_is_split_whatever_the_order(sizes, tested):
    for seed in range(10):
        scenes = noise(sum(sizes), seed, np.repeat(range(len(sizes)), sizes))
        task = srpr.Task("t", scenes)
        assert np.bincount(task.test.labels).tolist() == tested
        assert pictures(srpr.Task("t", scenes[::-1]).test) == pictures(task.test)


@pytest.mark.parametrize(("trained", "tested"), [([0, 1], [2]), ([1, 2], [0, 1])])
def test_a_class_that_is_only_tested_is_refused(trained, tested):
    train, test = (noise(20, len(each), np.resize(each, 20), classes=("0", "1", "2")) for each in (trained, tested))
    with pytest.raises(srpr.SrprError, match="is tested, but none of the .* training scenes has it"):
        srpr.Task("t", train, noise(20, 7, test.labels, classes=test.classes))


def test_a_task_keeps_to_its_files_split():
    scenes = noise(60, splits=np.repeat(["train", "validation", "test"], 20))
    split = srpr.Task("t", scenes).given
    assert [pictures(part) for part in (split.train, split.validation, split.test)] == [
        pictures(scenes[start : start + 20]) for start in (0, 20, 40)
    ]
    assert pictures(srpr.Task("t", scenes[:40]).test) == pictures(scenes[20:40])
    with pytest.raises(srpr.SrprError, match="test split of their own"):
        srpr.Task("t", scenes, noise(10, 1))


def test_a_tasks_arrays_cannot_change():
    scenes = noise(40)
    task = srpr.Task("t", scenes, noise(10, 1))
    labels = scenes.labels.copy()
    scenes.labels[:] = 1 - labels
    assert (task.train.labels == labels).all()
    with pytest.raises(ValueError, match="read-only"):
        task.train.labels[0] = 1


def test_a_learning_curve_trains_on_so_many_scenes_and_says_so(tmp_path):
    task = srpr.Task("t", noise(100))
    grid = [srpr.Experiment(benchmark=task, profile="smoke", recipe={"scenes": n}) for n in (20, 40, 1000)]
    table = srpr.run_many(grid, tmp_path, jobs=1)
    assert table["scenes"].tolist() == sorted(srpr.list_runs(tmp_path)["scenes"]) == [20, 40, 80]
    few, more, _ = (srpr.load(folder, task).tasks[0] for folder in table["folder"])
    assert np.bincount(few.train.labels).tolist() == [10, 10]
    assert pictures(few.train) < pictures(more.train) and pictures(few.test) == pictures(task.test)
    assert pictures(planned(task, recipe={"scenes": 20}, seed=1).tasks[0].train) != pictures(few.train)


@pytest.mark.parametrize("names", [("size", "size_control"), ("size_control", "size")])
def test_no_further_test_overwrites_the_score_of_another(names):
    with pytest.raises(srpr.SrprError, match="size_control_accuracy. Rename"):
        srpr.Task("t", noise(20), more_tests=dict.fromkeys(names, noise(4, 1)))
    assert len(srpr.Task("t", noise(20), more_tests=dict.fromkeys(("size", "size_2"), noise(4, 1))).more_tests) == 2


def test_no_further_test_overwrites_the_score_of_a_kind_of_question():
    with pytest.raises(srpr.SrprError, match="shape_accuracy. Rename"):
        srpr.Task("t", srpr.sort_of_clevr(10), more_tests={"shape": srpr.sort_of_clevr(2, split="test")})


@pytest.mark.parametrize("name", ["validation", "control", "", "a,b", 3])
def test_a_further_test_needs_a_name_of_its_own(name):
    with pytest.raises(srpr.SrprError, match="cannot name a test"):
        srpr.Task("t", noise(20), more_tests={name: noise(4, 1)})
