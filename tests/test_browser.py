"""The site and JupyterLab, in headless Chromium. It needs `pip install -r tests/browser.txt`, and `chromium`."""

import importlib
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest

import srpr
from srpr.jobs.links import copy_notebooks
from srpr.jobs.site import build_site
from srpr.store.places import NOTEBOOKS
from tests.link_checks import read_site
from tests.notebook_stubs import wait_until

REQUIRED = bool(os.environ.get("SRPR_NEEDS_BROWSER"))  # then a missing browser is a failure
playwright = (importlib.import_module if REQUIRED else pytest.importorskip)("playwright.sync_api")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (REQUIRED or shutil.which("chromium")), reason="there is no chromium on the PATH"),
]
expect = playwright.expect

ROOT = Path(__file__).parents[1]
SHOTS = os.environ.get("SRPR_SCREENSHOTS")  # a folder to keep a picture of each page in
PATIENCE = 120_000  # milliseconds, for a busy machine
WIDTHS = {"desktop": 1280, "phone": 390}
LEAST_SCALE = 0.5  # of a figure, at which its labels can be read
EVERY_NOTEBOOK = pytest.mark.parametrize("name", sorted(path.name for path in NOTEBOOKS.glob("*.ipynb")))
STUDY = "import srpr\nstudy = srpr.Study(profile, seed, out)"
BAR = """enough_to_learn = {"steps": 5000, "batch_size": 16, "scenes": 5000, "test_scenes": 200}
result = study.run(encoder="gt", reasoner="slot_predinet", benchmark="between_columns", recipe=enough_to_learn)"""
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
UNLOADED = "[...document.images].filter(image => !image.naturalWidth || !image.alt).map(image => image.src)"
SCALES = "[...document.querySelectorAll('.cell_output img')].map(i => i.getBoundingClientRect().width / i.naturalWidth)"
CUT_TABLES = """[...document.querySelectorAll('article :is(table, .stacked)')]
    .filter(table => table.offsetWidth && table.scrollWidth > table.parentElement.clientWidth + 1)
    .map(table => table.innerText.slice(0, 60))"""
CUT_EQUATIONS = "[...document.querySelectorAll('.equation.block')].filter(e => e.scrollWidth > e.clientWidth).length"
AT_REST = "new Promise(done => { const was = scrollY; setTimeout(() => done(scrollY === was), 500) })"
NOTEBOOK = "jupyterapp.shell.currentWidget"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "there is no chromium on the PATH"
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


def keep_picture(page, name):
    if SHOTS:
        page.screenshot(path=Path(SHOTS) / f"{name}.png", full_page=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The site of the notebooks' saved outputs, with two small models for its explorer."""
    study = srpr.Study("smoke", out=tmp_path_factory.mktemp("site"))
    for encoder, reasoner in [("gt", "slot_predinet"), ("cnn", "predinet")]:
        study.run(encoder=encoder, reasoner=reasoner)
    return build_site(study).parent


@pytest.fixture(params=WIDTHS)
def reader(request, browser, site):
    """The front page, from disk and with no network, on one kind of screen."""
    page = browser.new_page(viewport={"width": WIDTHS[request.param], "height": 800}, offline=True)
    page.set_default_timeout(PATIENCE)
    page.goto((site / "index.html").as_uri())
    yield page
    page.close()


def open_the_menu(page):
    if page.viewport_size["width"] == WIDTHS["phone"]:
        page.locator("header label[for=__navigation]").click()


def test_every_page_fits_the_screen_and_fetches_only_its_own_files(reader, site):
    fetched = []
    errors = []
    reader.on("request", lambda request: fetched.append(request.url))
    reader.on("pageerror", lambda error: errors.append(error))
    for path in sorted(site.glob("*.html")):
        reader.goto(path.as_uri())
        assert reader.evaluate(OVERFLOW) == 0, path.name
        assert reader.evaluate(UNLOADED) == [], path.name
        assert reader.evaluate(CUT_TABLES) == [], path.name
        assert str(site.parent) not in reader.content(), path.name
        if reader.viewport_size["width"] == WIDTHS["phone"]:
            assert all(scale >= LEAST_SCALE for scale in reader.evaluate(SCALES)), path.name
            assert not reader.locator(".hint:visible").count(), f"a figure of {path.name} scrolls"
            assert reader.evaluate(CUT_EQUATIONS) == 0, path.name
        else:
            assert not reader.locator(".stacked:visible").count(), f"a table of {path.name} is too wide"
        keep_picture(reader, f"site-{reader.viewport_size['width']}-{path.stem}")
    assert len(fetched) > len(list(site.glob("*.html"))) and not errors
    assert all(url.startswith(site.as_uri()) for url in fetched)


def test_a_table_too_wide_for_a_phone_keeps_each_value_under_its_names(reader, site):
    reader.goto((site / "03_predinet.html").as_uri())
    output = reader.locator(".text_html", has_text="Non-relational").first
    is_phone = reader.viewport_size["width"] == WIDTHS["phone"]
    assert output.locator("table").is_hidden() == output.locator(".stacked").is_visible() == is_phone
    columns = output.locator("thead th").all_text_contents()[1:]
    rows = output.locator("tbody tr").all()
    for row, block in zip(rows, output.locator(".stacked .row").all(), strict=True):
        assert block.locator(".title").text_content() == row.locator("th").text_content()
        assert block.locator("small").all_text_contents() == columns
        assert block.locator("small + div").all_text_contents() == row.locator("td").all_text_contents()
    assert len(rows) == 3 and len(columns) == 5


def test_a_bare_number_or_truth_value_keeps_its_name_on_a_phone(reader, site):
    html = (site / "06_table1_evidence.html").read_text(encoding="utf-8")
    page = site / "with_a_truth_value.html"  # the oracle's table, whose rows are named 16, 32 and 64
    page.write_text(html.replace("<th>32</th>", "<th>True</th>"), encoding="utf-8")
    reader.goto(page.as_uri())
    page.unlink()
    for name in ("16", "True"):
        block = reader.locator(".row", has=reader.locator(".title", has_text=re.compile(f"units {name}")))
        assert block.locator("small").all_text_contents() == ["units ", "seed 0", "seed 1", "seed 2", "seed 3"]


def test_a_link_to_a_section_lands_on_its_heading(reader, site):
    pages = read_site(site)
    for name in ("06_table1.html", "11_more_claims.html", "manual-formats.html"):
        sections = [section["id"] for section in pages[name].select("article section section[id]")]
        for section in (sections[len(sections) // 2], sections[-1]):
            reader.goto("about:blank")
            reader.goto(f"{(site / name).as_uri()}#{section}")
            wait_until(lambda: reader.evaluate(AT_REST))
            expect(reader.locator(f"[id='{section}'] > :is(h2, h3, h4)").first).to_be_in_viewport(timeout=1000)


def test_the_menu_opens_a_notebook_whose_equations_are_drawn(reader):
    open_the_menu(reader)
    reader.locator(".sidebar-tree a[href='03_predinet.html']").click()
    expect(reader.locator(".note").first).to_contain_text("not executed in this run")
    assert reader.locator("math[display=block]").first.bounding_box()["height"] > 0


def test_search_finds_a_function_and_leads_to_its_signature(reader):
    open_the_menu(reader)
    reader.get_by_placeholder("Search").fill("run_many")
    reader.keyboard.press("Enter")
    expect(reader.locator("#search-results a[href^='manual-api.html']").first).to_be_visible()
    reader.get_by_role("link", name="srpr.run_many", exact=True).click()
    expect(reader.locator("dt:target")).to_contain_text("experiments: Iterable")


def test_a_figure_opens_at_full_size(reader, site):
    reader.goto((site / "01_data.html").as_uri())
    reader.locator(".cell_output img").first.click()
    reader.wait_for_url("**/_images/*.png")
    assert reader.evaluate("document.images[0].naturalWidth") > WIDTHS["phone"]


def test_the_sites_explorer_answers_each_choice_with_no_kernel(reader):
    reader.locator("article .toctree-wrapper a[href='explorer.html']").click()
    shown = reader.locator(".panel:visible")
    expect(shown).to_contain_text("patch")
    seen = {shown.inner_html()}
    for choice in ("the true objects", "3", "third"):
        reader.get_by_label(choice, exact=True).check()
        expect(shown).to_have_count(1)
        seen.add(shown.inner_html())
        assert reader.evaluate(OVERFLOW) == 0
    assert len(seen) == 4
    expect(shown).to_contain_text("The model answers")
    expect(shown.locator(".leaf.on-path")).to_have_count(1)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """What lab.sh needs, around the notebooks that `srpr init` copies, set to the smoke profile."""
    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    for name in ("lab.sh", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    copy_notebooks(folder / "notebooks")
    parameters = f"profile = 'smoke'\nseed = 0\nout = {str(folder / 'out')!r}"
    for path in folder.glob("notebooks/*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        for cell in notebook.cells:
            if "parameters" in cell.metadata.get("tags", ()):
                cell.source += f"\n{parameters}"
        nbformat.write(notebook, path)
    own = nbformat.read(folder / "notebooks" / "00_overview.ipynb", as_version=4)
    own.cells = list(map(nbformat.v4.new_code_cell, (parameters, STUDY, BAR, "srpr.explore(result)")))
    nbformat.write(own, folder / "notebooks" / "own.ipynb")
    own.cells = [nbformat.v4.new_markdown_cell("[the manual](manual/platforms.md)")]
    nbformat.write(own, folder / "notebooks" / "link.ipynb")
    return folder


@pytest.fixture(scope="module")
def server(checkout):
    """The process that lab.sh becomes, and its port."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    settings = checkout / "settings" / "@jupyterlab" / "notebook-extension" / "tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # so that cells out of sight are drawn too
    environment = {name: value for name, value in os.environ.items() if name != "SRPR_NO_PROGRESS"}
    environment |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "JUPYTERLAB_SETTINGS_DIR": str(checkout / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(checkout / "workspaces"),
    }
    options = ["--no-browser", "--allow-root", f"--port={port}", "--IdentityProvider.token=test"]
    options += ["--expose-app-in-browser", "--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([checkout / "lab.sh", *options], env=environment, stdin=subprocess.DEVNULL) as process:
        try:
            wait_until(listening)
            yield psutil.Process(process.pid), port
        finally:
            process.terminate()


def wait_for_the_kernel(page):
    page.wait_for_function(f"window.{NOTEBOOK.replace('.', '?.')}?.sessionContext?.kernelDisplayStatus == 'idle'")


@pytest.fixture(scope="module")
def lab(browser, server):
    """JupyterLab, and the path of the notebook that it opened by itself."""
    page = browser.new_page(viewport={"width": WIDTHS["desktop"], "height": 1000})
    page.set_default_timeout(PATIENCE)
    page.goto(f"http://127.0.0.1:{server[1]}/?token=test")
    wait_for_the_kernel(page)
    yield page, page.evaluate(f"{NOTEBOOK}.context.path")
    page.close()


def show(lab, name, with_kernel=False):
    """Close everything, unsaved, and open one notebook."""
    page, _ = lab
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    page.evaluate("[...jupyterapp.shell.widgets('main')].forEach(widget => widget.dispose())")
    kernel = {"shouldStart": with_kernel, "canStart": with_kernel}
    opening = "async options => void await (await jupyterapp.commands.execute('docmanager:open', options)).revealed"
    page.evaluate(opening, {"path": f"notebooks/{name}", "kernelPreference": kernel})
    page.wait_for_function(f"path => {NOTEBOOK}?.context?.path == path", arg=f"notebooks/{name}")
    if with_kernel:
        wait_for_the_kernel(page)
    return page


def run_all(page):
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    page.evaluate("void (window.ran = jupyterapp.commands.execute('notebook:run-all-cells'))")


def ran_cleanly(page):
    """Wait for Run All, and return whether every cell succeeded without a warning."""
    return page.evaluate("window.ran") and not page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count()


def test_one_command_opens_notebook_00_for_this_computer_alone(server, lab):
    process, port = server
    addresses = {link.laddr for link in process.net_connections() if link.status == psutil.CONN_LISTEN}
    assert addresses == {("127.0.0.1", port)}
    assert lab[1] == "notebooks/00_overview.ipynb"


@EVERY_NOTEBOOK
def test_a_saved_notebook_renders(lab, name):
    page = show(lab, name)
    cells = nbformat.read(NOTEBOOKS / name, as_version=4).cells
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
    figures = sum("image/png" in data for data in outputs)
    equations = sum(cell.source.count("$$") // 2 for cell in cells if cell.cell_type == "markdown")
    expect(page.locator(".jp-MarkdownCell mjx-container[display=true]")).to_have_count(equations)
    expect(page.locator(".jp-RenderedImage img")).to_have_count(figures)
    assert page.locator("mjx-merror").count() == 0
    keep_picture(page, f"lab-{Path(name).stem}")


def test_a_link_opens_the_manual(lab):
    page = show(lab, "link.ipynb")
    page.locator(".jp-MarkdownCell a[data-commandlinker-command], .jp-MarkdownCell a[href*='/files/']").click()
    expect(page.locator(".jp-MarkdownViewer h1")).to_contain_text("Platforms")


def test_training_shows_a_bar_and_the_explorers_picture_outlives_its_kernel(lab):
    page = show(lab, "own.ipynb", with_kernel=True)
    run_all(page)
    page.wait_for_function("document.querySelector('.progress-bar')?.checkVisibility()")  # it looks at every frame
    assert ran_cleanly(page)
    expect(page.locator(".progress-bar:visible")).to_have_count(0)

    picture = page.locator(".jp-RenderedImage img")
    first = picture.get_attribute("src")
    page.locator(".widget-readout").first.fill("3")
    page.keyboard.press("Enter")
    expect(picture).not_to_have_attribute("src", first)
    chosen = picture.get_attribute("src")
    keep_picture(page, "lab-explorer")

    page.evaluate(f"{NOTEBOOK}.context.save()")
    show(lab, "own.ipynb")
    assert "".join(picture.get_attribute("src").split()) == "".join(chosen.split())
    expect(page.locator(".jp-OutputArea-output")).to_have_count(1)  # and no widget that cannot be shown
    keep_picture(page, "lab-explorer-reopened")


def test_a_notebook_that_is_run_and_saved_opens_again_as_it_was(lab, checkout):
    path = checkout / "notebooks" / "01_data.ipynb"
    before = nbformat.read(path, as_version=4)
    page = show(lab, path.name, with_kernel=True)
    run_all(page)
    assert ran_cleanly(page)
    pictures = page.locator(".jp-RenderedImage img")
    figures = sum("image/png" in output.data for cell in before.cells for output in cell.get("outputs", ()))
    expect(pictures).to_have_count(figures)
    sources = "images => images.map(image => image.src.replace(/\\s/g, ''))"
    drawn = pictures.evaluate_all(sources)
    page.keyboard.press("Control+s")
    wait_until(lambda: "using the smoke profile" in path.read_text(encoding="utf-8"))

    saved = nbformat.read(path, as_version=4)
    nbformat.validate(saved)
    assert saved.metadata.srpr == before.metadata.srpr
    for ours, theirs in zip(saved.cells, before.cells, strict=True):
        assert (ours.id, ours.source, ours.metadata.get("tags")) == (
            theirs.id,
            theirs.source,
            theirs.metadata.get("tags"),
        )

    show(lab, path.name)
    expect(pictures).to_have_count(figures)
    assert pictures.evaluate_all(sources) == drawn
    expect(page.locator(".jp-OutputArea-output", has_text="using the smoke profile")).to_have_count(1)
    assert page.locator(".jp-Dialog, [data-mime-type='application/vnd.jupyter.stderr']").count() == 0


@pytest.mark.skipif(not os.environ.get("SRPR_BROWSER_RUNS_ALL"), reason="nbval runs them; set SRPR_BROWSER_RUNS_ALL=1")
@EVERY_NOTEBOOK
def test_a_notebook_runs_from_a_clean_start(lab, name):
    page = show(lab, name, with_kernel=True)
    run_all(page)
    assert ran_cleanly(page)
