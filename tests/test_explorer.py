"""The explorer, in a notebook and on the site."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

import srpr
from srpr.experiments.explorer import SCENES, Inside, explore
from srpr.jobs.explorer_page import explorer_html
from srpr.plots.explorer import WORKING
from srpr.plots.head import ALPHA
from tests.link_checks import words


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return srpr.Study("smoke", out=tmp_path_factory.mktemp("explorer"))


@pytest.fixture(scope="module")
def result(study):
    return study.run(encoder="gt", reasoner="slot_predinet")


@pytest.fixture(scope="module")
def inside(result):
    return Inside(result)


def test_each_control_redraws_and_a_picture_stands_in_for_the_widget(result):
    explorer = explore({"plain": result, r"$\odd$": result})
    pictures = {bytes(explorer.image.value)}
    signs = []
    explorer.status.observe(lambda change: signs.append(change.new), "value")
    for control, value in zip(explorer.controls, (r"$\odd$", 20, 16, 8), strict=True):
        control.value = value
        pictures.add(bytes(explorer.image.value))
    assert len(pictures) == 5 and explorer._repr_mimebundle_()["image/png"].startswith(b"\x89PNG")
    assert signs == [WORKING, ""] * 4
    with pytest.raises(srpr.SrprError, match="at least one"):
        explore({})


def test_a_view_has_the_question_and_both_answers(result, inside):
    predicted = result.predict(inside.scenes)
    for scene in range(SCENES):
        view = inside.view(scene, 0, 0)
        assert ("ABA", "AAB", "ABB")[inside.scenes.tasks[scene]] in view.question
        assert (view.answer == "yes") == predicted[scene] and (view.truth == "yes") == inside.scenes.labels[scene]


def test_the_marked_path_ends_where_the_tree_predicts(inside):
    tree = inside.tree(3, 2)
    predicted = tree.predict(inside.shown.inputs(3), np.array([ALPHA]))[:, 0]
    leaves = [float(inside.view(scene, 3, 2).values.split()[3].rstrip(",")) for scene in range(SCENES)]
    assert len(set(leaves)) > 1
    assert leaves == pytest.approx((predicted - tree.mean) / tree.scale, abs=0.051)  # a leaf shows one decimal


def test_its_trees_are_those_of_ancillary(result, inside):
    ours, theirs = inside.tree(3, 2), srpr.ancillary(result).trees[3][2]
    assert np.array_equal(ours.tree.tree_.threshold, theirs.tree.tree_.threshold)


def test_true_slots_with_no_object_are_called_empty(inside):
    names = inside.view(0, 0, 0).part_names
    assert names == ["slot 1", "slot 2", "slot 3", "slot 4 (empty)", "slot 5 (empty)", "slot 6 (empty)"]


def test_the_controls_count_from_one_and_reach_the_last_of_each(result, inside):
    explorer = explore({"plain": result})
    assert [(slider.min, slider.max) for slider in explorer.sliders] == [(1, SCENES), (1, 16), (1, 8)]
    assert bytes(explorer.image.value) == inside.picture("plain", 0, 0, 0)


def test_a_dark_object_shows_in_the_scene_and_where_a_head_looks(inside):
    navy = np.zeros((36, 36, 3), np.uint8)
    navy[:9, :9, 2] = 128
    view = replace(inside.view(0, 0, 0), image=navy, regions=np.ones((6, 36, 36)) / 6)
    assert view.scene[0, 0].tolist() == [0, 0, 128] and view.scene[-1, -1].min() > 128
    lit = view.lit(np.ones(6))
    assert lit[-1, -1].max() - lit[0, 0].max() > 0.3


def test_the_sites_list_of_patches_adds_up_to_all_the_attention(tmp_path):
    study = srpr.Study("smoke", out=tmp_path)
    study.run(encoder="cnn", reasoner="predinet")
    for listed in BeautifulSoup(explorer_html(study), "html.parser").select(".attended"):
        shares = np.array([int(cell.text.rstrip("%")) for cell in listed.select(".share")]).reshape(-1, 2)
        assert "the other 19" in words(listed)
        assert shares.sum(0) == pytest.approx(100, abs=len(shares) / 2)  # each is rounded


def test_the_site_shows_the_stored_model_and_survives_its_damage(study, result, tmp_path):
    page = BeautifulSoup(explorer_html(study), "html.parser")
    assert len(page.select(".panel")) == len(page.select(".panel .leaf.on-path")) == 12
    assert "the true objects" in words(page.form) and "b.f16" in words(page) and "(empty)" in words(page)

    shutil.copytree(study.store.root, tmp_path / "store")
    (tmp_path / "store" / result.runs[0].folder.name / "weights.safetensors").write_bytes(b"cut")
    page = BeautifulSoup(explorer_html(srpr.Study("smoke", out=tmp_path)), "html.parser")
    assert "is damaged" in words(page) and not page.select(".panel")
