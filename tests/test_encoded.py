"""The cache of encoded scenes saves work, stays within its bound, and changes no number."""

import os
from dataclasses import replace

import numpy as np
import pytest

import srpr
from srpr.data.tasks import TASKS, generate
from srpr.experiments import inputs
from srpr.experiments.slots import SHIPPED
from srpr.store import encoded, places

SCENES = 1000


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME")
    return tmp_path


def is_worked_out(described, weight=0.0):
    calls = []
    objects = encoded.encoded_once(lambda: calls.append(1) or np.arange(1000.0), [np.array(weight)], described)
    np.testing.assert_array_equal(objects, np.arange(1000.0))
    return bool(calls)


def test_only_other_scenes_or_other_weights_are_encoded_again():
    asked = [("a", 0.0), ("a", 0.0), ("b", 0.0), ("a", 1.0), ("b", 0.0)]
    assert [is_worked_out(*arguments) for arguments in asked] == [True, False, True, True, False]


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:4000], lambda b: b[:4000] + b"x" + b[4001:]])
def test_a_damaged_file_is_made_again(cache, damage):
    is_worked_out("a")
    (path,) = cache.rglob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    assert [is_worked_out("a"), is_worked_out("a")] == [True, False]


def test_the_file_that_was_used_longest_ago_makes_room(cache, monkeypatch):
    monkeypatch.setattr(places, "CACHE_BYTES", 20_000)  # two files
    is_worked_out("a")
    is_worked_out("b")
    for path in cache.rglob("*.npz"):
        os.utime(path, (0, 0))
    assert [is_worked_out(name) for name in "acab"] == [False, True, False, True]
    assert len(list(cache.rglob("*.npz"))) == 2


@pytest.mark.parametrize("seed", [0, 1])
def test_a_stage_reads_the_same_from_the_disk_and_in_part(cache, seed):
    sizes = {"scenes": SCENES, "test_scenes": SCENES}
    settings = srpr.Experiment(encoder="sa", profile="quick", seed=seed, recipe=sizes).stage1()
    slots = SHIPPED.at(settings.pretraining)
    model = srpr.pretrained("relations_game")
    drawn = [(seed, "train"), (0, "validation"), (0, "test")]
    plain = [model.objects(generate(settings.task, SCENES, *which).images, by_row=True) for which in drawn]
    for first, held_out in [(None, plain[1:]), (None, plain[1:]), (130, plain[2:])]:
        inputs._kept.clear()
        read = inputs.stage_inputs(settings, None, slots, first)
        np.testing.assert_array_equal(read.train.examples.inputs, plain[0][:first])
        np.testing.assert_array_equal([part.examples.inputs for part in read.held_out.values()], held_out)
    assert len(list(cache.rglob("*.npz"))) == 3


def test_a_generator_that_has_changed_gets_no_scenes_of_the_old_one():
    sizes = {"scenes": SCENES, "test_scenes": 2}
    settings = srpr.Experiment(encoder="sa", profile="quick", recipe=sizes).stage1()
    slots = SHIPPED.at(settings.pretraining)
    task = TASKS[settings.task]
    edited = replace(task, generate=lambda n, seed, split: task.generate(n, seed + 1, split))
    before, after = (inputs.stage_inputs(settings, each, slots).train for each in (task, edited))
    plain = srpr.pretrained("relations_game").objects(after.scenes.images, by_row=True)
    np.testing.assert_array_equal(after.examples.inputs, plain)
    assert not np.array_equal(before.examples.inputs, plain)
