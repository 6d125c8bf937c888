"""What the committed notebooks hold: clean outputs, the package's own source, documented names, and an exercise."""

import ast
import base64
import io
import re
from importlib import import_module

import nbformat
import numpy as np
import pytest
from PIL import Image

import srpr
from srpr.jobs.links import MANUAL
from srpr.store.places import NOTEBOOKS
from tests.exercises import exercises_of
from tests.notebooks import notebook

EVERY_NOTEBOOK = pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
PUBLIC = ["srpr.models", *(f"srpr.api.{name}" for name in ("data", "training", "measures", "display", "paper"))]


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def imports_of(cell):
    return [node for node in ast.parse(cell.source).body if isinstance(node, ast.Import | ast.ImportFrom)]


@EVERY_NOTEBOOK
def test_committed_notebooks_have_clean_reference_outputs(path):
    cells = code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert {output.output_type for cell in cells for output in cell.outputs} <= {"execute_result", "display_data"}
    text = path.read_text(encoding="utf-8")
    assert "quick profile" in text or "read from results/" in text
    assert not re.search("(cpu|faithful) profile, seeds? [0-9, ]+; computed", text)
    assert "smoke test" not in text and "papermill" not in text and len(text) < 2**20


@EVERY_NOTEBOOK
def test_a_cell_that_shows_something_has_it_saved(path):
    for cell in code_cells(path):
        if re.match(r"(say|table|source|study\.save)\(", ast.unparse(ast.parse(cell.source).body[-1])):
            assert cell.outputs, cell.id


@EVERY_NOTEBOOK
def test_no_saved_picture_has_a_label_that_runs_off_its_edge(path):
    for cell in code_cells(path):
        for output in (output for output in cell.outputs if "image/png" in output.data):
            grey = np.array(Image.open(io.BytesIO(base64.b64decode(output.data["image/png"]))).convert("L"))
            edges = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
            assert edges.min() > 200, cell.id


@EVERY_NOTEBOOK
def test_the_source_that_a_notebook_shows_is_the_packages(path):
    names = {}
    for cell in code_cells(path):
        for statement in imports_of(cell):
            exec(ast.unparse(statement), names)
        if "source(" in cell.source:
            assert cell.outputs[0].data["text/markdown"] == eval(cell.source, names).data


@EVERY_NOTEBOOK
def test_a_notebook_imports_only_public_names(path):
    for statement in (statement for cell in code_cells(path) for statement in imports_of(cell)):
        names = {alias.name for alias in statement.names}
        if isinstance(statement, ast.Import):
            assert not any(name.startswith("srpr.") for name in names)
        elif statement.module.startswith("srpr"):
            assert statement.module in PUBLIC
            assert names <= set(import_module(statement.module).__all__)


@pytest.mark.parametrize("module", PUBLIC)
def test_the_manual_lists_each_public_name_under_its_module(module):
    manual = (MANUAL / "api.md").read_text(encoding="utf-8")
    section = manual.partition(f"### `{module}`")[2].partition("\n#")[0]
    public = set(import_module(module).__all__) - {"jaxtyping"}  # the hook that checks shapes imports it everywhere
    assert public <= set(re.findall(r"`(\w+)`", section))


@EVERY_NOTEBOOK
def test_a_notebook_has_one_exercise_which_replaces_no_result(path):
    (exercise,) = exercises_of(nbformat.read(path, as_version=4))
    assert not re.search(r"study\.(save|record)", exercise)


def test_notebook_14_only_reads_a_folder_that_is_named(tmp_path):
    mine = tmp_path / "mine"
    scenes = srpr.relations_game("same", 20)
    for number, (image, label) in enumerate(zip(scenes.images, scenes.labels, strict=True)):
        folder = mine / ("different", "same")[label]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number:04}.png")
    before = {path: path.read_bytes() for path in mine.rglob("*.png")}

    names = {}
    for cell in code_cells(NOTEBOOKS / "14_your_images.ipynb"):
        exec(cell.source, names)
        if "parameters" in cell.metadata.get("tags", ()):
            names |= {"profile": "smoke", "out": tmp_path / "out", "pictures": str(mine)}
        if "task" in names:
            break
    assert {path: path.read_bytes() for path in mine.rglob("*") if path.is_file()} == before
    assert np.array_equal(np.sort(names["scenes"].images, axis=0), np.sort(scenes.images, axis=0))  # not enlarged


@pytest.mark.parametrize(("side", "square", "size"), [(640, 80, 80), (640, 160, 40), (640, 400, 32), (1280, 40, 128)])
def test_notebook_14_shrinks_pictures_until_an_object_is_ten_pixels_wide(tmp_path, side, square, size):
    for number, name in enumerate(("left", "right")):
        picture = Image.new("RGB", (side, side), "white")
        picture.paste("navy", (80 + 40 * number, 80, 80 + 40 * number + square, 80 + square))
        (tmp_path / name).mkdir()
        picture.save(tmp_path / name / "one.png")
    assert notebook("14_your_images", "smoke").options_for(tmp_path)["size"] == size
