"""The manual's examples do what it says."""

import contextlib
import re
from pathlib import Path

import pytest

import srpr
from tests.test_released_manual import readers_files_and_names

DOCS = Path(__file__).parents[1] / "docs"


def run_examples(page, **names):
    """Execute a page's examples in order, given some names. Whatever they train gets the smoke profile's few steps."""
    for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S):
        on_smoke = re.sub(r'(profile=|Study\()"(quick|cpu|tuned)"', r'\1"smoke"', code)
        exec(on_smoke.replace("steps=2000", "steps=4"), names)
    return names


def test_every_page_with_examples_is_run_here():
    with_examples = {page.name for page in DOCS.glob("*.md") if "```python" in page.read_text(encoding="utf-8")}
    in_order = re.findall(r'run_examples\("(\w+\.md)"', Path(__file__).read_text(encoding="utf-8"))
    assert with_examples == {*in_order, "examples.md"}


@pytest.mark.slow
def test_the_api_leaves_the_files_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("api.md")
    assert names["means"]["heads"].tolist() == [2, 8]
    assert names["rows"]["accuracy"].tolist() == [91.5]
    for file in ("heads.pdf", "table1.csv", "figures/ablation-seed0.svg"):
        assert (tmp_path / "outputs" / "mine" / file).is_file()


def test_the_row_that_the_manual_repeats_is_a_committed_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiment = run_examples("table1.md")["experiment"]
    assert experiment.changed(profile="tuned").digest in set(srpr.reference("readings", "faithful")["settings"])


@pytest.mark.slow
def test_the_examples_of_your_own_images_run_on_such_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = readers_files_and_names()
    names = run_examples("your_images.md", **{name: given[name] for name in ("images", "labels", "objects", "pair")})
    assert names["task"].given.train.classes == ("false", "true")
    assert names["masks"].shape == (20, 8, 64, 64)
    assert len(names["clevr_train"]) == 4


@pytest.mark.slow
def test_the_models_train_on_a_loss_of_the_users():
    assert run_examples("models.md")["curve"][-1]["loss"] < 0.35  # half of chance's


@pytest.mark.slow
def test_the_extension_and_the_task_of_the_manual_run(tmp_path):
    names = run_examples("extending.md")
    experiment = names["experiment"].changed(profile="smoke", extensions=[names["Clip"](limit=0.01)])
    result = srpr.run(experiment, tmp_path)
    scene = names["brighter_top"](1, 0, "test").images[0]
    assert abs(result.model.relations(scene, None)).max() == pytest.approx(0.01)


def test_the_example_without_the_grid_finds_six_objects():
    assert run_examples("local.md")["found"].presence.sum(1).tolist() == [6] * 4


def test_the_rule_that_the_manual_quotes_is_the_one_learned():
    names = run_examples("rules.md")
    assert str(names["learner"].rule_) in (DOCS / "rules.md").read_text(encoding="utf-8")
    assert names["accuracy"] == 1


@pytest.mark.slow
def test_the_example_of_multiple_choice_scores_each_panel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples("multiple_choice.md")["probabilities"].shape == (100, 2)


@pytest.mark.slow
def test_the_example_on_a_backbone_gives_masks_and_an_encoder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = srpr.Task("mine", *(srpr.relations_game("same", 20, split=split) for split in ("train", "test")))
    names = run_examples("photographs.md", function=lambda x: x[:, ::9, ::9], images=task.train.images, task=task)
    assert names["masks"].shape == (20, 7, 36, 36)
    assert str(names["experiment"].encoder) == "mine_slots"


EXAMPLES = dict(
    re.findall(r"^## (\w+)\n.*?```python\n(.*?)```", (DOCS / "examples.md").read_text("utf-8"), re.M | re.S)
)


def test_each_top_level_name_has_an_example_that_uses_it():
    assert EXAMPLES.keys() == set(srpr.__all__)
    returned = {"Result": "srpr.run(", "Pretrained": "srpr.pretrain("}
    assert all(returned.get(name, f"srpr.{name}") in code for name, code in EXAMPLES.items())


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    with contextlib.chdir(folder):
        readers_files_and_names()
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_a_names_example_runs_by_itself(name, readers_folder, monkeypatch):
    monkeypatch.chdir(readers_folder)
    exec(EXAMPLES[name], {"srpr": srpr})


def test_the_manual_names_every_export():
    api = (DOCS / "api.md").read_text(encoding="utf-8") + (DOCS / "extending.md").read_text(encoding="utf-8")
    unnamed = {name for name in srpr.__all__ if f"srpr.{name}" not in api}
    assert unnamed == {"Result", "Pretrained"}  # these are returned, and never made by hand


def test_each_link_to_a_section_of_the_manual_finds_its_heading():
    root = DOCS.parent
    for source in [*root.glob("*.md"), *DOCS.glob("*.md"), *root.glob("notebooks/*.ipynb")]:
        for file, section in re.findall(r"\]\(([\w./]+\.md)?#([\w-]+)\)", source.read_text(encoding="utf-8")):
            page = source.parent / file if file else source
            if page.suffix == ".md":
                headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.M)
                anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert section in anchors, f"{source.name} links to {page.name}#{section}"


@pytest.mark.slow
def test_the_example_of_a_model_in_words_states_between_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = run_examples("sparsity.md")["rules"]
    assert rules.accuracy > 99 and "same shape and colour" in str(rules)
