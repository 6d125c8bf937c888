"""`srpr.rules` on networks that are written by hand, so that the rule which each follows is known."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest

import srpr
from srpr.core.clevr_scenes import ANSWERS
from srpr.models import Network
from srpr.rule_learning.known import with_rearranged

COLUMNS = srpr.Task(
    "columns",
    train=srpr.relations_game("between_columns", 300, split="train"),
    test=srpr.relations_game("between_columns", 200),
)


def as_they_are(scene, training=None):
    return scene


def answering(decide, classes=2):
    """A network that gives the answer `decide(scene, question)`."""

    def head(scene, questions):
        return jnp.eye(classes)[jnp.array([decide(scene, question) for question in questions], int)]

    return Network(as_they_are, as_they_are, head)


def top_to_bottom(slots):
    return slots[:3][jnp.argsort(slots[:3, 1])]


def ends_match(slots, question):
    top, _, bottom = top_to_bottom(slots)
    return (top[2:] == bottom[2:]).all()


def any_two_match(slots, question):
    return (slots[:3, 2:] == jnp.roll(slots[:3, 2:], 1, axis=0)).all(1).any()


def ends_share_a_colour(slots, question):
    top, _, bottom = top_to_bottom(slots)
    return (top[-3:] == bottom[-3:]).all()


def speaks_of_the_ends(rules):
    return "outermost" in str(rules) or ("highest" in str(rules) and "lowest" in str(rules))


def test_two_networks_that_answer_the_task_alike_are_told_apart():
    ends, any_two = (srpr.rules(answering(decide), COLUMNS) for decide in (ends_match, any_two_match))
    assert ends.accuracy == ends.agreement == ends.model_accuracy == 100 and any_two.agreement == 100
    assert speaks_of_the_ends(ends) and "the same shape and colour" in str(ends)
    assert "if two objects have the same shape and colour" in str(any_two) and not speaks_of_the_ends(any_two)


def test_a_shortcut_is_stated_and_gets_the_shortcuts_score():
    rules = srpr.rules(answering(ends_share_a_colour), COLUMNS)
    by_hand = [bool(ends_share_a_colour(slots, None)) for slots in COLUMNS.test.slots]
    assert speaks_of_the_ends(rules) and "the same colour" in str(rules) and "shape" not in str(rules)
    assert rules.agreement == 100 and rules.heads is None
    assert rules.accuracy == pytest.approx(100 * np.mean(by_hand == COLUMNS.test.labels)) and rules.accuracy < 90


def test_words_that_do_not_fit_earn_nothing_from_the_network():
    def by_lot(slots, question):
        return jnp.sin(1e3 * (slots[:, 2:] @ jnp.sqrt(jnp.arange(12.0))).sum()) > 0

    scenes = srpr.relations_game("between_columns", 500)
    scenes = replace(scenes, labels=np.array([bool(by_lot(slots, None)) for slots in scenes.slots]))
    with pytest.warns(srpr.SrprWarning, match="No short rule fits"):
        rules = srpr.rules(answering(by_lot), scenes)
    assert rules.model_accuracy > 95 and rules.accuracy < 65 and str(rules).startswith("No short rule fits.")


def test_each_question_has_its_own_rule():
    def left_or_yes(slots, question):
        is_red = (slots[:, 3:] == jnp.array([1, -1, -1])).all(1)
        asks_if_red_is_left = question[0] * question[7] > 0
        return jnp.where(asks_if_red_is_left & (is_red @ slots[:, 0] > 0.01), ANSWERS.index("no"), ANSWERS.index("yes"))

    task = srpr.Task("clevr", train=srpr.sort_of_clevr(200, split="train"), test=srpr.sort_of_clevr(100))
    questions = srpr.rules(answering(left_or_yes, len(ANSWERS)), task).questions
    assert len(questions) == 36 and (questions["agreement"] == 100).all()
    left = questions.loc["Is the red object on the left?"]
    assert left["accuracy"] == 100 and "red object" in left["rule"] and "half" in left["rule"]
    assert (questions["rule"] == 'The answer is always "yes".').sum() == 35


def test_pictures_need_no_factors():
    rng = np.random.default_rng(0)
    images = np.zeros((100, 32, 32, 3), np.uint8)
    for image in images:
        for left in (3, 19):
            top = rng.integers(2, 22)
            image[top : top + 8, left : left + 8, rng.integers(3)] = 255
    scenes = srpr.LabelledScenes(images=images, labels=np.where(images[..., 0].any((1, 2)), "warm", "cold"))
    rules = srpr.rules(answering(lambda image, question: image[..., 0].any()), scenes)
    assert "red" in str(rules) and rules.agreement == rules.accuracy == 100


@pytest.mark.parametrize("scenes", [srpr.relations_game("occurs", 20), srpr.sort_of_clevr(20)], ids=repr)
def test_rearranged_scenes_show_what_their_factors_and_slots_say(scenes):
    both = with_rearranged(scenes)
    moved, side = both[20:], scenes.images.shape[1]
    assert (both.images[:20] == scenes.images).all() and (moved.images != scenes.images).any((1, 2, 3)).mean() > 0.5
    assert (np.sort(moved.factors["x"]) == np.sort(scenes.factors["x"])).all()
    assert (moved.slots[..., 2:] == scenes.slots[..., 2:]).all()
    for scene, number in np.argwhere(scenes.slots.any(-1)):
        before, after = (np.argwhere(each.masks[scene] == number + 1) for each in (scenes, moved))
        old, new = (np.array([each.factors[axis][scene, number] for axis in "yx"]) for each in (scenes, moved))
        assert (after - new == before - old).all()
        assert (moved.images[scene][*after.T] == scenes.images[scene][*before.T]).all()
        assert (moved.slots[scene, number, 1::-1] + 1) / 2 * (side - 1) == pytest.approx(new, abs=1e-3)


@pytest.mark.slow
def test_the_shipped_predinet_compares_the_ends_of_a_column(tmp_path):
    result = srpr.run(srpr.Experiment(encoder="cnn", reasoner="predinet", profile="quick"), tmp_path, shipped=True)
    rules = srpr.rules(result.stage1)
    assert speaks_of_the_ends(rules.questions["rule"].item()) and "the same shape and colour" in str(rules)
    assert rules.accuracy > 99 and rules.agreement > 97
    assert rules.model_accuracy == pytest.approx(result.metrics["stage1_accuracy"], abs=0.2)
