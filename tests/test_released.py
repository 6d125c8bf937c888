"""Programs and stores written for the release must keep working: its names, its maths, its hashes and its scenes."""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone

import srpr
from srpr.experiments.slots import SHIPPED
from tests.released import cases, names, values

STORED = Path(__file__).with_name("released")
NAMES = json.loads((STORED / "names.json").read_text())
VALUES = json.loads((STORED / "values.json").read_text())
TOLERANCE = 1e-3  # of an array's length. Another processor adds in another order
NOISE_FLOOR = 1e-5  # of the longest array's, for a gradient that is zero but for rounding
CHANGELOG = (STORED.parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
GATHERING = ("VAR_POSITIONAL", "VAR_KEYWORD")


def assert_takes_the_released_calls(function, released):
    now = names.parameters(function)
    by_name = {entry[0]: entry for entry in now}
    for position, (name, kind, *default) in enumerate(released):
        if kind in GATHERING:
            assert kind in [entry[1] for entry in now], f"it no longer gathers {name}"
            continue
        if name not in by_name:
            assert f"`{name}=`" in CHANGELOG, f"{name} is gone"
            continue
        if kind != "KEYWORD_ONLY":
            assert now[position][:2] == [name, kind], f"{name} has moved"
        if default and by_name[name][2:] != default:
            assert f"`{name}=" in CHANGELOG, f"the default of {name} has changed"
    old_names = [entry[0] for entry in released]
    old_names += [new[0] for old, new in zip(released, now, strict=False) if old[0] not in by_name]  # those renamed
    for name, kind, *default in now:
        assert name in old_names or default or kind in GATHERING, f"{name} is new, and has no default"


def exists(address):
    module, _, name = address.partition(":")
    return hasattr(import_module(module), name)


@pytest.fixture(scope="module")
def classes():
    return names.classes_behind(names.public_addresses())


@pytest.mark.parametrize("address", NAMES["names"])
def test_a_name_is_where_it_was_or_in_the_changelog(address):
    module, _, name = address.partition(":")
    if not exists(address):
        assert module == "srpr.api.paper" and f"`{name}`" in CHANGELOG
    elif NAMES["names"][address] is not None:
        assert_takes_the_released_calls(names.look_up(address), NAMES["names"][address])


@pytest.mark.parametrize("name", NAMES["classes"])
def test_a_class_keeps_its_members_or_they_are_in_the_changelog(name, classes):
    if name not in classes:
        assert f"`{name}`" in CHANGELOG
        return
    for member, released in NAMES["classes"][name].items():
        if member not in names.members(classes[name]):
            assert f"`{member}`" in CHANGELOG
        elif released is not None:
            assert_takes_the_released_calls(getattr(classes[name], member), released)


def test_a_study_keeps_its_attributes(tmp_path):
    study = srpr.Study("smoke", 2, tmp_path)
    assert (study.seed, study.out, study.store.root) == (2, tmp_path, tmp_path / "store")
    assert study.profile == "smoke"


@pytest.mark.parametrize("command", NAMES["commands"])
def test_a_command_keeps_its_flags(command):
    assert set(NAMES["commands"][command]) <= set(names.flags(command))


def test_settings_keep_their_hashes():
    assert values.digests() == VALUES["digests"]


def test_generators_keep_their_scenes():
    assert values.scene_checksums() == VALUES["scenes"]


@pytest.mark.parametrize("part", VALUES["parts"])
def test_a_part_keeps_its_output_its_gradient_and_the_names_of_its_weights(part):
    now = values.PARTS[part]()
    for group, released in VALUES["parts"][part].items():
        assert list(now[group]) == list(released)
        longest = max(sketch["numbers"][0] for sketch in released.values())
        for name, sketch in released.items():
            assert now[group][name]["shape"] == sketch["shape"], name
            allowed = TOLERANCE * sketch["numbers"][0] + NOISE_FLOOR * longest
            np.testing.assert_allclose(now[group][name]["numbers"], sketch["numbers"], 0, allowed, err_msg=name)


def test_a_rule_learner_is_used_as_the_released_manual_says():
    train = srpr.relations_game("same", n=20, split="train")
    test = srpr.relations_game("same", n=20, split="test")
    words = np.array(["different", "same"])
    learner = clone(srpr.RuleLearner(max_terms=3)).fit(train.images, words[train.labels])
    assert learner.get_params()["max_terms"] == 3 and list(learner.classes_) == list(words)
    assert learner.predict(test.images).tolist() == words[test.labels].tolist()
    assert learner.score(test.images, words[test.labels]) == 1
    assert any(word in str(learner.rule_) for word in words)
    assert isinstance(learner.picture(test.images[0]), Figure)


def test_a_frozen_function_is_used_as_the_released_manual_says(tmp_path):
    batches = []

    def cell_colours(images):
        batches.append((len(images), images.dtype))
        return cases.cell_colours(images)

    backbone = srpr.Frozen(cell_colours, name="colours")
    result = srpr.run(srpr.Experiment(encoder=backbone, benchmark="same", profile="smoke"), tmp_path)
    assert all(size <= 64 and dtype == np.uint8 for size, dtype in batches)
    scenes = srpr.relations_game("same", 5)
    objects = result.examples(scenes).inputs
    np.testing.assert_allclose(objects[..., :-2], cases.cell_colours(scenes.images).reshape(5, 9, 3), atol=1e-6)
    opened = srpr.load(result.export(tmp_path / "my_model"), backbone)
    np.testing.assert_array_equal(opened.probabilities(scenes.images), result.probabilities(scenes.images))


def test_every_slot_model_that_was_released_still_ships():
    released = (STORED / "weights.txt").read_text().split()
    assert set(released) <= {run.folder.name for run in SHIPPED.runs() if run.finished}
