"""The committed results are what their profile would run, and the README, docs and notebooks say what they hold."""

import re
from collections import Counter

import pandas as pd
import pytest

import srpr
from scripts import cpu_trials
from srpr.beyond.analysis.shortcuts import shortcut_rows
from srpr.beyond.extensions import BEST, completed
from srpr.data.tasks import TASKS
from srpr.experiments.local import on_generated
from srpr.experiments.slots import SHIPPED
from srpr.reports import tables
from srpr.reports.claims import Evidence
from srpr.reports.rows import identity
from srpr.reports.sweep_rows import sweep_identity
from srpr.reports.table1 import STUCK_BELOW, as_text, summarise
from srpr.settings import PROFILES, pretraining
from srpr.store.places import REFERENCE
from tests.committed import numbers_in, text_of, words_of
from tests.notebooks import OUT, claims, notebook

IN_G = notebook("04_relation_net").IN_G
TABLE_1 = notebook("06_table1")
CHECKS = notebook("06_table1_evidence")
SWEEP = notebook("08_sparsity_sweep", "cpu")
BEYOND = notebook("12_beyond", "cpu")
STRENGTHS = SWEEP.STRENGTHS
CHANGED = TABLE_1.with_changes(srpr.reference("readings", "faithful"))
TUNED = srpr.reference("readings", "faithful").query("reading == 'tuned'")
TUNED_CELLS = summarise(TUNED, TABLE_1.paper)
SEARCH_MARGIN = 1.0  # points; a smaller lead changes sign from one processor to another


def dataset_of(task):
    return TASKS[task].dataset.name


def experiment(row, **fields):
    benchmark = re.sub("_(non)?relational$", "", row.benchmark)
    own = {"encoder": row.encoder, "reasoner": row.reasoner, "benchmark": benchmark}
    return srpr.Experiment(**own | fields, seed=row.seed, profile=row.profile)


@pytest.mark.parametrize("name", ["table1", "held_out", "question_kinds"])
def test_each_row_is_what_the_cpu_profile_would_run(name):
    for row in srpr.reference(name).itertuples():
        fields = IN_G if getattr(row, "question", "") == "in_g" else {}
        assert row.profile == "cpu"
        assert row.settings == experiment(row, **fields).digest


def test_each_faithful_row_is_what_that_profile_would_run():
    published = set(tables.reference_names("faithful"))
    assert {"table1", "curves", "cue_use"} <= published
    for name in published & {"table1", "held_out", "question_kinds", "cue_use"}:
        for row in srpr.reference(name, "faithful").drop_duplicates("settings").itertuples():
            fields = notebook("04_relation_net", "faithful").IN_G if getattr(row, "question", "") == "in_g" else {}
            assert row.profile == "faithful"
            named = identity(experiment(row, **fields))
            assert (row.settings, row.pretraining) == (named["settings"], named["pretraining"])


@pytest.mark.parametrize("profile", ["cpu", "faithful"])
def test_each_curve_has_the_twenty_points_of_one_run(profile):
    points = srpr.reference("curves", profile).groupby(["encoder", "reasoner", "task", "seed"]).size()
    assert set(points) == {20}


def test_the_shortcuts_are_what_the_scenes_give():
    measured = pd.DataFrame(shortcut_rows(10_000, 4000)).set_index(["task", "cue"])["accuracy"]
    committed = srpr.reference("shortcuts").set_index(["task", "cue"])["accuracy"]
    assert committed.to_dict() == pytest.approx(measured.to_dict(), abs=1e-3)


@pytest.mark.parametrize("name", ["segmentation", "probes"])
def test_each_slot_row_is_what_the_cpu_profile_would_run(name):
    for row in srpr.reference(name).itertuples():
        assert row.settings == pretraining("cpu", dataset_of(row.scenes), row.seed).digest


@pytest.mark.parametrize(
    ("name", "planned"),
    [
        ("search", cpu_trials.SEARCH),
        ("follow_ups", sum(cpu_trials.FOLLOW_UPS.values(), [])),
        ("strengths", cpu_trials.strength_trials(OUT)),
        ("choices", BEYOND.candidates),
    ],
)
def test_side_experiments_are_current_and_whole(name, planned):
    digests = {srpr.Experiment(**fields, profile="cpu").digest for fields in planned}
    assert set(srpr.reference(name)["settings"]) == digests


@pytest.mark.parametrize(
    ("name", "planned"),
    [
        ("misses", notebook("11_more_claims").on_curricula + cpu_trials.REMOVALS),
        ("equal_work", cpu_trials.EQUAL_WORK),
        ("extensions", [plain | {name: True} for name, plain in BEYOND.trials]),
        ("rules", [plain | {name: True} for name, plain in BEYOND.trials if name == "best"]),
    ],
)
def test_the_experiments_beyond_the_paper_are_current_and_whole(name, planned):
    digests = {
        srpr.Experiment(**given, profile="cpu", seed=s).digest for given in planned for s in PROFILES["cpu"].seeds
    }
    assert set(srpr.reference(name)["settings"]) == digests


def test_the_analyses_of_slots_are_current_and_whole():
    rows, better = srpr.reference("slots"), srpr.reference("better_slots")
    assert rows.groupby(["size", "dataset", "matching"]).size().tolist() == [1] * 4 + [4] * 4 and len(better) == 8
    for row in rows.itertuples():
        assert (row.settings, row.matched) == (pretraining("cpu", row.dataset, row.seed, row.size).digest, 20_000)
    for row in better.itertuples():
        assert row.settings == pretraining("cpu", dataset_of(row.scenes), row.seed, "better").digest


def test_best_is_what_the_validation_scenes_chose():
    scores = srpr.reference("choices").set_index("extensions")["validation_accuracy"]
    chosen = " + ".join(completed(BEST))
    fewer = scores.index.str.len() < len(chosen)
    assert (scores[fewer] < scores[chosen]).all() and (scores[~fewer] < scores[chosen] + 1).all()


@pytest.mark.parametrize("page", ["README.md", "notebooks/00_overview.ipynb"])
@pytest.mark.parametrize(
    ("number", "part"),
    [
        (1, None),
        (4, None),
        (5, "none − L1, tree complexity (nodes)"),
        (8, None),
        (11, None),
    ],
)
def test_each_finding_gives_one_figure_of_its_claim(page, number, part):
    """That of the part named, or else of the least favourable part."""
    found = claims()[number].finding(Evidence.of(TABLE_1.study, "faithful"))
    effect = {effect.name: effect for effect in found.effects}[part] if part else found.deciding
    assert numbers_in(page, f"#C{number}.") == {f"{abs(effect.mean):.1f}"}


@pytest.mark.parametrize("page", ["README.md", "notebooks/00_overview.ipynb", "docs/table1.md"])
def test_a_page_counts_the_cells_that_agree_and_the_gaps_with_a_possible_cause(page):
    cells = summarise(srpr.reference("table1", "faithful"), TABLE_1.paper)
    tried = TABLE_1.distances(cells, CHANGED)
    causes = Counter(TABLE_1.possible_cause(cell, tried) for cell in cells.itertuples())
    gaps = len(cells) - causes[""]
    assert {str(gaps - causes["unexplained"]), str(gaps)} <= numbers_in(
        page, "possible cause for" if "docs" in page else "a possible cause]"
    )
    assert str(TABLE_1.tally(cells)["agrees"].sum()) in numbers_in(page, "35 cells")
    assert str(TABLE_1.lies_between(cells, TUNED_CELLS)) in numbers_in(page, "lies between")


def test_the_manual_gives_the_tally_and_each_changes_distance_from_the_paper():
    cells = summarise(srpr.reference("table1", "faithful"), TABLE_1.paper)
    counted = TABLE_1.tally(cells)
    ranks = counted.pop("rank correlation")
    figures = {str(len(cells)), *map(str, counted.sum()), *map("{:.2f}".format, ranks.abs())}
    assert all(f" {rank:.2f}" in words_of("docs/table1.md") for rank in ranks)  # with its sign
    assert figures <= numbers_in("docs/table1.md", "rank correlation")
    for (change, group), own in TABLE_1.distances(cells, CHANGED).groupby(["change", "group"]):
        row = f"| {change} | {group} | {len(own)} | {own['before'].mean():.1f} | {own['after'].mean():.1f} |"
        assert row in words_of("docs/table1.md")


@pytest.mark.parametrize("page", ["docs/multiple_choice.md", "notebooks/19_multiple_choice.ipynb"])
def test_the_papers_reasoners_are_set_beside_counting_on_the_training_glyphs(page):
    rows = srpr.reference("art").query("task == 'identity_rules'")
    seen = rows.groupby("reasoner")["seen_accuracy"].mean()[["predinet", "slot_predinet", "relation_net"]]
    figures = (seen.min(), seen.max(), rows["shortcut_accuracy"].mean())
    assert set(map("{:.0f}".format, figures)) <= numbers_in(page, "where counting scores")


def test_the_readmes_python_runs(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (REFERENCE.parent / "README.md").read_text(encoding="utf-8"), re.S)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert names["result"].metrics["accuracy"] > names["result"].metrics["control_accuracy"]


def test_each_link_to_a_section_of_a_notebook_finds_its_heading():
    root = REFERENCE.parent
    for page in [root / "README.md", *root.glob("docs/*.md"), *root.glob("notebooks/*.ipynb")]:
        for name, section in re.findall(r"(\w+\.ipynb)#([^)\s]+)\)", page.read_text(encoding="utf-8")):
            headings = re.findall(r"^#+ (.+)", text_of(f"notebooks/{name}"), re.M)
            assert section in [heading.replace(" ", "-") for heading in headings], f"{page.name}: {name}#{section}"


def test_each_tuned_verdict_rests_on_four_seeds():
    tuned = srpr.reference("claims")
    assert (tuned.loc[tuned["verdict"] != "not tested", "seeds"] == 4).all()


def test_the_manual_repeats_table2s_count_and_best_beside_its_control():
    counts = notebook("10_slot_latents").tally(srpr.reference("slots"), srpr.reference("paper_table2"))
    assert counts["below"] == 0
    assert {str(counts["agrees"]), str(sum(counts.values()))} <= numbers_in("docs/latents.md", "`cpu`")
    best = srpr.reference("extensions").query("extension == 'best'").groupby("benchmark")
    for measure in ("accuracy", "control_accuracy"):
        assert " | ".join(f"{mean:.1f}" for mean in best[measure].mean()) in words_of("docs/beyond.md")


def test_the_profile_uses_the_rates_that_won_the_search():
    for _, rates in srpr.reference("search").groupby(["encoder", "reasoner", "benchmark"]):
        low, high = rates.sort_values("learning_rate").itertuples()
        winner = high if high.score > low.score + SEARCH_MARGIN else low
        assert experiment(winner).stage1().recipe.learning_rate == winner.learning_rate


@pytest.mark.parametrize("penalty", STRENGTHS)
def test_the_strong_setting_is_the_weakest_that_halves_the_large_weights(penalty):
    tried = srpr.reference("strengths")
    shares = tried.pivot(index=["penalty", "strength"], columns=["encoder", "benchmark"], values="large_weights")
    halved = (shares.loc[penalty] <= shares.loc["none", 0] / 2).all(axis=1)
    assert STRENGTHS[penalty] == (halved.index[0], halved.idxmax())


def test_each_sweep_row_is_what_the_cpu_profile_would_run():
    seeds = PROFILES["cpu"].seeds
    planned = [sweep_identity(srpr.Experiment(**given, seed=s, profile="cpu")) for given in SWEEP.grid for s in seeds]
    rows = srpr.reference("sweeps")
    assert len(rows.merge(pd.DataFrame(planned))) == len(rows) == 360 and rows.notna().all(axis=None)


def test_the_plain_runs_of_the_sweep_are_table1s():
    plain = srpr.reference("sweeps").query("attention == 'softmax' and penalty == 'none'")
    assert len(plain.merge(srpr.reference("table1"), on=["settings", "accuracy"])) == len(plain) > 0


@pytest.mark.parametrize("penalty", STRENGTHS)
def test_the_strong_setting_halves_the_large_weights_across_the_sweep(penalty):
    by = ["penalty", "strength", "encoder", "benchmark"]
    shares = srpr.reference("sweeps").groupby(by)["large_weights"].mean()
    assert (shares.loc[penalty, STRENGTHS[penalty][1]] <= shares.loc["none", 0] / 2).all()


@pytest.mark.parametrize("profile", ["faithful", "cpu"])
def test_table1_is_whole(profile):
    cells = summarise(srpr.reference("table1", profile), srpr.reference("paper_table1"))
    assert cells["seeds"].tolist() == [len(PROFILES[profile].seeds)] * 35


def test_every_tuned_model_learns_between_columns_on_at_least_three_seeds():
    rows = TUNED.query("benchmark == 'bc_cp'")
    learned = (rows["stage1_accuracy"] > 90).groupby([rows["encoder"], rows["reasoner"]]).sum()
    assert len(learned) == 7 and learned.min() >= 3


@pytest.mark.parametrize("dataset", ["relations_game", "sort_of_clevr"])
@pytest.mark.parametrize("seed", PROFILES["faithful"].seeds)
def test_each_faithful_pretraining_is_shipped_and_analysed(dataset, seed):
    settings = pretraining("faithful", dataset, seed)
    assert SHIPPED.at(settings).finished
    for name in ("slots", "segmentation", "probes"):
        assert settings.digest in set(srpr.reference(name, "faithful")["settings"])


def test_the_manual_counts_the_shortcuts_rightly():
    shortcuts = srpr.reference("shortcuts")
    cells = list(srpr.reference("paper_table1").itertuples())
    published = sum(CHECKS.near_a_shortcut([cell.mean], cell.benchmark, shortcuts) for cell in cells)
    by_luck = sum(CHECKS.near_a_shortcut(range(50, 101), cell.benchmark, shortcuts) for cell in cells)
    tests = CHECKS.shortcut_tests(srpr.reference("cue_use", "faithful"), shortcuts)
    figures = (published, by_luck, len(tests), tests["relies_on_it"].sum())
    assert set(map("{:.0f}".format, figures)) <= numbers_in("docs/table1.md", "Counting each seed")


@pytest.mark.parametrize(
    ("accuracies", "stage1", "control", "sd", "text"),
    [
        ([76, 78], [99, 99], 50, 1, "77.0 ± 1.4 (80)"),  # three points below still agrees
        ([75, 78], [99, 99], 50, 1, "76.5 ± 2.1 (80) ↓"),
        ([70], [59], 70, 5, "70.0 (80) †‡"),  # and so is twice the paper's spread
    ],
)
def test_marks_by_hand(accuracies, stage1, control, sd, text):
    cell = {"encoder": "cnn", "reasoner": "predinet", "benchmark": "bc_cp"}
    rows = pd.DataFrame(cell | {"accuracy": accuracies, "stage1_accuracy": stage1, "control_accuracy": control})
    cells = summarise(rows, pd.DataFrame([cell | {"mean": 80, "sd": sd}]))
    assert as_text(cells).loc["CNN PrediNet", "BC→CP"].strip() == text


def test_the_comparisons_off_the_grid_are_current_and_whole():
    grids = notebook("16_off_the_grid", "cpu")
    planned = [*(fields for fields, _ in grids.curricula), *grids.standard, *grids.on_sort_of_clevr]
    seeds = PROFILES["cpu"].seeds
    digests = {srpr.Experiment(**given, profile="cpu", seed=seed).digest for given in planned for seed in seeds}
    assert set(srpr.reference("general")["settings"]) == digests
    found = srpr.reference("discovery")
    assert len(found) == 3 * 3 * len(seeds)
    for row in found.itertuples():
        assert row.settings == on_generated("cpu", row.dataset, row.seed).digest


def test_the_manual_repeats_what_needs_no_grid():
    off_the_grid = notebook("16_off_the_grid")
    rows = off_the_grid.with_models(srpr.reference("general"))
    cells = off_the_grid.beside_controls(rows, ["layout", "model"], off_the_grid.CURRICULA)
    for model in ("Local SA PairNet", "Components PairNet", "CNN PrediNet"):
        assert " | ".join(["loose", model, *cells.loc[("loose", model)].drop("seeds")]) in words_of("docs/local.md")
    ours = rows.query("model == 'Local SA PairNet' and benchmark in @off_the_grid.CURRICULA")
    means = ours.groupby(["layout", "benchmark"])[["accuracy", "control_accuracy"]].mean()
    assert f"{means.min(axis=None):.1f}" in numbers_in("README.md", "Beyond the paper")


@pytest.mark.parametrize("profile", ["faithful", "cpu"])
def test_every_model_that_reads_pixels_is_scored_on_both_sets_of_unseen_objects(profile):
    counts = srpr.reference("held_out", profile)["objects"].value_counts()
    assert counts["hexominoes"] == counts["stripes"] == 5 * 3 * len(PROFILES[profile].seeds)


@pytest.mark.parametrize("profile", tables.REFERENCE_FOLDERS)
def test_every_row_of_a_run_names_a_pretraining_if_it_had_one(profile):
    for rows in (srpr.reference(name, profile) for name in tables.reference_names(profile)):
        if {"encoder", "settings"} <= set(rows):
            reads_slots = rows["encoder"].isin(["sa", "local_sa", "best"])
            assert (rows["pretraining"].str.startswith("slots-") == reads_slots).all()


@pytest.mark.parametrize(
    ("name", "profile", "label"),
    [
        ("segmentation", "cpu", "`cpu`"),
        ("segmentation", "faithful", "`faithful`"),
        ("random_starts", "faithful", "`faithful`, from a random start"),
    ],
)
def test_the_manual_says_how_often_each_seeds_slots_find_every_object(name, profile, label):
    found = srpr.reference(name, profile).pivot(index="seed", columns="scenes", values="all_found")
    shown = found[["column_patterns", "row_matching", "sort_of_clevr"]]
    cells = [", ".join(f"{100 * share:.0f}" for share in shown[scenes]) for scenes in shown]
    assert " | ".join([label, *cells]) in words_of("docs/slot_attention.md")


def test_each_seed_of_the_sweep_has_its_own_pretraining_which_ships():
    rows = srpr.reference("sweeps", "faithful").query("encoder == 'sa'").drop_duplicates(["seed", "pretraining"])
    assert len(rows) == rows["pretraining"].nunique() == 8
    assert all((SHIPPED.root / name / "run.json").exists() for name in rows["pretraining"])


def test_the_manual_repeats_table1_and_its_distances_from_the_paper():
    cells = summarise(srpr.reference("table1", "faithful"), TABLE_1.paper)
    for (_, source), texts in TABLE_1.three_figures(cells, TUNED_CELLS).iterrows():
        assert " | ".join([source, *texts.str.strip()]) in words_of("docs/table1.md")
    for each in (cells, TUNED_CELLS):
        distances = (each["mean"] - each["paper"]).abs().groupby(each["benchmark"].str.startswith("soc")).mean()
        assert set(map("{:.1f}".format, distances)) <= numbers_in("docs/table1.md", "Our mean distance")


def test_which_plain_runs_never_learn_their_first_task():
    rows = srpr.reference("table1", "faithful")
    learned = rows.assign(learned=rows["stage1_accuracy"] >= STUCK_BELOW)
    seeds = learned.pivot_table("learned", ["reasoner", "encoder"], "benchmark", aggfunc="sum")
    assert seeds.loc[seeds["bc_cp"] < 4, "bc_cp"].to_dict() == {("relation_net", "cnn"): 2, ("relation_net", "sa"): 2}
    assert seeds.index[seeds["rm_rp"] == 4].tolist() == [("predinet", "cnn")]
    assert seeds.loc["relation_net", "rm_rp"].sum() == 1


def test_notebook_06_says_rightly_which_conclusions_survive():
    plain = srpr.reference("table1", "faithful")
    holds = [
        tuple(TABLE_1.lead(rows, *compared).verdict == "holds" for rows in (plain, TUNED))
        for compared in TABLE_1.CONCLUSIONS.values()
    ]
    both, tuned_only, neither = (True, True), (False, True), (False, False)
    assert holds == [both, both, both, tuned_only, neither, tuned_only, neither, neither]


def test_the_baseline_stays_within_3_points_of_the_slot_predinet_on_all_but_one_test():
    means = (
        srpr.reference("table1", "faithful").query("encoder == 'sa'").pivot_table("accuracy", "benchmark", "reasoner")
    )
    assert means.index[(means["mha"] - means["slot_predinet"]).abs() > 3].tolist() == ["rm_rp"]
