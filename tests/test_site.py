"""The site: every page, whose numbers are whose, links that work, nothing fetched, and users' text as text."""

import re
import shutil
from urllib.parse import unquote

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import srpr
from srpr.jobs.links import MANUAL, relink_executed
from srpr.jobs.site import build_site
from srpr.store.places import NOTEBOOKS
from tests.link_checks import read_site, words

OWN_PAGES = {"index.html", "explorer.html", "reference.html", "search.html", "genindex.html", "py-modindex.html"}
ODD = "20_<b>#&é"
ODD_PAGE = "20__b___é.html"
DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
MARKDOWN = r"""# A <b>title</b>

$a < b$, $\text{<script>}$, $\frac{1}{2}$ and $\frac{$. <script>alert(1)</script>

[lost](nowhere.md), [platforms.md](../docs/platforms.md) and [next](03_predinet.ipynb#A-Section)

![a pasted dot](attachment:dot.png)
"""


def write_executed(study, name, *cells, seed=0, failed=False):
    """A notebook as papermill leaves it."""
    parameters = {"profile": study.profile, "seed": seed, "out": str(study.out)}
    injected = new_code_cell(f'seed = {seed}\nout = "{study.out}"\n', metadata={"tags": ["injected-parameters"]})
    details = {"parameters": parameters, "end_time": "later", "exception": failed or None}
    (study.out / "notebooks").mkdir(exist_ok=True)
    notebook = new_notebook(cells=[*cells, injected], metadata={"papermill": details})
    nbformat.write(notebook, study.out / "notebooks" / f"{name}.ipynb")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A partial run of two seeds, with a failure and with awkward names."""
    study = srpr.Study("quick", out=tmp_path_factory.mktemp("my site"))
    onward = new_markdown_cell("# Third\n\n## A Section\n\nNext: [fourth](04_relation_net.ipynb)")
    error = new_output("error", ename="KeyError", evalue="'lost'", traceback=[f"\x1b[32m{study.out}/mine.py"])
    for seed in (0, 1):
        write_executed(study, f"03_predinet-seed{seed}", onward, seed=seed)
    write_executed(study, "04_relation_net-seed0")
    write_executed(study, "04_relation_net-seed1", new_code_cell("fail()", outputs=[error]), seed=1, failed=True)
    outputs = [
        new_output("stream", text=f"wrote {study.out}/a.csv with {srpr.__file__}"),
        new_output("display_data", {"text/markdown": "The task <b>mine</b>"}),
        new_output("display_data", {"application/vnd.jupyter.widget-view+json": {}, "text/plain": "a bar"}),
    ]
    text = new_markdown_cell(MARKDOWN, attachments={"dot.png": {"image/png": DOT}})
    write_executed(study, ODD, text, new_code_cell("print()", outputs=outputs))
    (study.out / "notebooks" / "21_cut_short.ipynb").write_text('{"cells": [')
    damaged = study.store.at(study.experiment(encoder="cnn", reasoner="predinet").stage2()).folder
    damaged.mkdir(parents=True)
    (damaged / "run.json").write_text("cut")
    (study.out / "site").mkdir()
    for name in ("03_predinet.html", "my_notes.txt"):
        (study.out / "site" / name).write_text("from before")
    relink_executed(study.out / "notebooks")
    return study


@pytest.fixture(scope="module")
def pages(study):
    return read_site(build_site(study).parent)


def test_every_notebook_and_the_whole_manual_have_a_page(study, pages):
    saved = {f"{path.stem}.html" for path in NOTEBOOKS.glob("*.ipynb") if not path.name.startswith(("03", "04"))}
    executed = {f"{name}-seed{seed}.html" for name in ("03_predinet", "04_relation_net") for seed in (0, 1)}
    manual = {f"manual-{path.stem}.html" for path in MANUAL.glob("*.md")} | {"manual-CHANGELOG.html"}
    assert pages.keys() == OWN_PAGES | saved | executed | manual | {ODD_PAGE, "21_cut_short.html"}
    assert (study.out / "site" / "my_notes.txt").exists()


def test_notebook_00_is_the_front_page_and_lists_the_others(pages):
    front = pages["index.html"]
    assert words(pages["00_overview.html"].select_one("article section > p")) == words(front.article.p)
    assert pages["00_overview.html"].h1.text == f"00. {front.h1.text}"
    listed = {unquote(link["href"]) for link in front.select("article .toctree-wrapper a")}
    unlisted = {"00_overview.html", "03_predinet-seed1.html", "04_relation_net-seed1.html"}
    assert listed == pages.keys() - OWN_PAGES - unlisted | {"explorer.html", "reference.html"}


def test_every_link_leads_to_its_file_and_section_and_nothing_is_fetched(study, pages):
    site = study.out / "site"
    sections = {name: {tag["id"] for tag in page.select("[id]")} | {""} for name, page in pages.items()}
    for name, page in pages.items():
        for tag in page.select("[src]:not([src^='data:']), link[rel=stylesheet]"):
            assert (site / unquote(tag.get("src") or tag["href"]).partition("?")[0]).is_file(), (name, tag)
        for link in page.select("a[href]:not([href^='https://'], [href*='nowhere.md'])"):
            file, _, section = map(unquote, link["href"].partition("#"))
            assert (site / (file or name)).is_file(), (name, file)
            assert section in sections.get(file or name, {""}), (name, file, section)


def test_links_keep_to_their_seed(pages):
    assert pages["03_predinet-seed1.html"].find("a", string="fourth")["href"] == "04_relation_net-seed1.html"
    assert pages["03_predinet-seed1.html"].find("a", string="Seed 0")["href"] == "03_predinet-seed0.html"
    assert "Third" in words(pages["index.html"].select_one(".toctree-wrapper a[href='03_predinet-seed0.html']"))
    odd = pages[ODD_PAGE].article
    assert odd.find("a", string="platforms.md")["href"] == "manual-platforms.html"
    assert odd.find("a", string="next")["href"] == "03_predinet-seed0.html#a-section"


def test_equations_and_pictures_are_in_the_page(pages):
    assert pages[ODD_PAGE].select("mfrac") and pages[ODD_PAGE].select("img[alt='a pasted dot']")
    for path in NOTEBOOKS.glob("*.ipynb"):
        if page := pages.get(f"{path.stem}.html"):
            cells = nbformat.read(path, as_version=4).cells
            drawn = sum("image/png" in output.get("data", ()) for cell in cells for output in cell.get("outputs", ()))
            equations = sum(cell.source.count("$$") // 2 for cell in cells if cell.cell_type == "markdown")
            assert len(page.select(".cell_output a > img[alt]")) == drawn, path.name
            assert len(page.select("math[display=block]")) == equations, path.name
            assert not page.select(".equation code"), path.name


def test_the_reference_has_every_name_with_its_signature(pages):
    reference = pages["reference.html"]
    assert {f"srpr.{name}" for name in srpr.__all__} <= {tag["id"] for tag in reference.select("dt[id]")}
    assert re.search(r"run_many\( ?experiments: .*jobs: int \| None = None", words(reference.find(id="srpr.run_many")))


def test_the_reference_has_an_example_under_each_top_level_name(pages):
    for name in srpr.__all__:
        described = pages["reference.html"].find(id=f"srpr.{name}").find_next_sibling("dd")
        assert "srpr." in described.select_one(":scope > .highlight-python").text, name


def test_the_contents_have_the_paper_first_and_the_rest_apart(pages):
    groups = {
        words(group.p): [link["href"][:2] for link in group.select("a")]
        for group in pages["index.html"].select("article .toctree-wrapper")
    }
    assert list(groups) == ["The paper", "Your own work", "Beyond the paper", "Manual"]
    assert {"01", "11"} < set(groups["The paper"]) and {"13", "14", "21"} <= set(groups["Your own work"])
    assert groups["Beyond the paper"] == ["12", "15", "16", "17", "18", "19"]


def test_the_source_that_a_notebook_shows_is_code_alone(pages):
    outputs = pages["05_attention_baseline.html"].select(".cell_output")
    assert any(output.select(".highlight-python") for output in outputs)
    assert not any("<div>" in output.text for output in outputs)


def test_the_reference_has_plain_signatures(pages):
    reference = pages["reference.html"]
    signatures = [words(tag) for tag in reference.select("dt[id]")]
    assert not [text for text in signatures if re.search(r"~|<factory>|Annotated|\| complex", text)]
    assert "images: ArrayLike |" in words(reference.find(id="srpr.pretrain"))
    assert "Return type" not in words(reference)


def test_the_front_page_names_this_runs_profile_only_after_the_findings(pages):
    front = pages["index.html"].article
    assert "quick profile" not in words(front).partition(words(front.h2))[0]
    assert not front.h2.find_all_previous(class_="cell")
    assert front.select(".note")[-1].find_next("h2") is None
    assert {"explorer.html", "manual-commands.html"} <= {link["href"] for link in front.select("p a")}


def test_the_figures_of_a_page_each_have_a_text_of_their_own_and_open_at_full_size(pages):
    for name in ("02_slot_attention.html", "manual-table1.html"):
        figures = pages[name].select("article img")
        assert len({figure["alt"] for figure in figures}) == len(figures) > 0
        assert all(figure.parent["href"] == figure["src"] for figure in figures)


def test_no_page_has_an_absolute_path(study, pages):
    assert "wrote OUT/a.csv with srpr/__init__.py" in words(pages[ODD_PAGE])
    for page in pages.values():
        assert str(study.out) not in page.get_text() and f"{NOTEBOOKS.parent}/srpr" not in page.get_text()


def test_users_names_stay_text(pages):
    assert "A <b>title</b>" in words(pages["index.html"]) and "The task <b>mine</b>" in words(pages[ODD_PAGE])
    assert "<script>alert(1)</script>" in words(pages[ODD_PAGE])
    assert not pages["index.html"].select("b") and not pages[ODD_PAGE].select("b, article script")


def test_each_page_says_whose_numbers_it_shows(pages):
    assert "not executed in this run" in words(pages["01_data.html"])
    assert "on the quick profile, with seed 1" in words(pages["03_predinet-seed1.html"])
    assert "stopped before its end" not in words(pages["04_relation_net-seed0.html"])
    assert all(text in words(pages["04_relation_net-seed1.html"]) for text in ("stopped before its end", "KeyError"))
    assert "cut short" in words(pages["21_cut_short.html"])
    assert "A model is left out. OUT/store/" in words(pages["explorer.html"])


def test_executed_notebooks_link_to_each_other_as_more_of_them_arrive(tmp_path):
    study = srpr.Study("quick", out=tmp_path)
    folder = tmp_path / "notebooks"
    links = "[next](04_relation_net.ipynb#top) [manual](../docs/api.md) [mine](notes.txt)"
    write_executed(study, "03_predinet-seed1", new_markdown_cell(links), seed=1)
    shutil.copy(NOTEBOOKS / "13_your_own_model.ipynb", folder)

    def targets():
        relink_executed(folder)
        return re.findall(r"\((.*?)\)", nbformat.read(folder / "03_predinet-seed1.ipynb", as_version=4).cells[0].source)

    assert targets() == ["../site/04_relation_net.html#top", "manual/api.md", "notes.txt"]
    write_executed(study, "04_relation_net-seed0")
    assert targets()[0] == "04_relation_net-seed0.ipynb#top"
    write_executed(study, "04_relation_net-seed1", seed=1)
    assert targets() == ["04_relation_net-seed1.ipynb#top", "manual/api.md", "notes.txt"]
    assert (folder / "13_your_own_model.ipynb").read_bytes() == (NOTEBOOKS / "13_your_own_model.ipynb").read_bytes()
