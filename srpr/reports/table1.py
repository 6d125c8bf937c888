"""Table 1: our seeds summarised, and set against the paper's cells."""

import numpy as np
import pandas as pd

from srpr.beyond.analysis.effects import check_columns
from srpr.parts.lookup import model_name
from srpr.store.tables import VARIANT

MODELS = (  # Table 1's rows
    ("sa", "mha"),
    ("cnn", "predinet"),
    ("gt", "slot_predinet"),
    ("sa", "slot_predinet"),
    ("cnn", "relation_net"),
    ("gt", "relation_net"),
    ("sa", "relation_net"),
)
CURRICULA = ("bc_cp", "bc_rm", "rm_rp")
CODE = "code"  # the column that tells one version of a user's own part from another
CELL = ["encoder", "reasoner", "benchmark"]
COLUMNS = {
    "bc_cp": "BC→CP",
    "bc_rm": "BC→RM",
    "rm_rp": "RM→RP",
    "soc_nonrelational": "Non-relational",
    "soc_relational": "Relational",
}
_TITLES = COLUMNS | {
    "soc": "Sort-of-CLEVR",
    "soc_colours_nonrelational": "Non-relational (colours)",
    "soc_colours_relational": "Relational (colours)",
}
_RELATIONAL_CHANCE = 100 * (1 / 2 + 1 / 2 + 1 / 6) / 3  # a uniform guess among the answers that fit
CHANCE = dict.fromkeys([*COLUMNS, "between_columns", "row_matching"], 50.0) | {
    "soc_relational": _RELATIONAL_CHANCE,
    "sort_of_clevr": (50 + _RELATIONAL_CHANCE) / 2,
}
STUCK_BELOW = 60  # percent. A stage 1 that ends under this never learned its task
LEAST_TOLERANCE = 3  # points
LEGEND = (
    "In brackets: the paper's mean. Non-relational and Relational are Sort-of-CLEVR's two halves.\n"
    "↑ marks a score too high to agree with the paper's, ↓ one too low, and = a cell where both are at chance.\n"
    f"† marks a stage 1 that stayed under {STUCK_BELOW}% on some seed, and ‡ a score no better than its control."
)


def column_title(benchmark: str) -> str:
    """A benchmark as the paper's table names it. Any other keeps its own name."""
    return _TITLES.get(benchmark, benchmark)


def _versions(rows: pd.DataFrame, said: pd.Series) -> list[str]:
    """Such as "code 3fa2c1", where one name has stood for different code."""
    if CODE not in rows:
        return [""] * len(rows)
    cell = [rows[name] for name in (*CELL, "task") if name in rows]
    codes = rows[CODE].fillna("").astype(str)
    counts = codes.groupby([*cell, said]).transform("nunique")
    return [f"code {code[1:7]}" if code and count > 1 else "" for code, count in zip(codes, counts, strict=True)]


def variants(rows: pd.DataFrame) -> pd.Series:
    """How each row differs from the plain experiment of its cell. It is empty for the plain one."""
    said = pd.Series(rows[VARIANT].fillna("") if VARIANT in rows else "", rows.index)
    has_positions = rows["positions"].ne(False) if "positions" in rows else [True] * len(rows)
    positions = ["" if has else "positions=False" for has in has_positions]
    words = [", ".join(filter(None, parts)) for parts in zip(positions, said, _versions(rows, said), strict=True)]
    return pd.Series(words, rows.index, dtype=str)


def named(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows with the paper's names added, as `model` and `column`. A variant is a model of its own."""
    models = []
    for encoder, reasoner, variant in zip(rows["encoder"], rows["reasoner"], variants(rows), strict=True):
        name = model_name(encoder, reasoner)
        models.append(f"{name} ({variant})" if variant else name)
    if "benchmark" not in rows:
        return rows.assign(model=models)
    return rows.assign(model=models, column=rows["benchmark"].map(column_title))


def models_in_order(rows: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """Each model's name, with its encoder and reasoner: the paper's first, and each followed by its variants."""
    found = set(named(rows)[["encoder", "reasoner", "model"]].itertuples(index=False, name=None))

    def place(model: tuple[str, str, str]) -> tuple[int, tuple[str, str, str]]:
        pair = model[:2]
        return MODELS.index(pair) if pair in MODELS else len(MODELS), model

    return {name: (encoder, reasoner) for encoder, reasoner, name in sorted(found, key=place)}


def benchmarks_in_order(rows: pd.DataFrame) -> list[str]:
    """The benchmarks that some rows have: the paper's first."""
    found = set(rows["benchmark"])
    return [benchmark for benchmark in COLUMNS if benchmark in found] + sorted(found - set(COLUMNS))


def summarise(rows: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    """One row for each model, variant and benchmark that `rows` has seeds for, in the paper's order.

    A cell's `agreement` is "agrees" when its mean is within a tolerance of the paper's, and otherwise "above" or
    "below". The tolerance is the larger of 3 points and twice the paper's spread. `reached` means not below.
    `at_chance` means that both means are within 3 points of chance, so that their agreement says nothing.
    A variant, or a cell that the paper lacks, is compared with nothing, so these are missing for it.
    """
    check_columns(rows, ["accuracy", "stage1_accuracy", "control_accuracy"])
    keys = [*CELL, VARIANT]
    rows = rows.assign(variant=variants(rows)).astype({"control_accuracy": float})
    ours = rows.groupby(keys, as_index=False).agg(
        mean=("accuracy", "mean"),
        sd=("accuracy", "std"),
        seeds=("accuracy", "size"),
        stage1=("stage1_accuracy", "mean"),
        worst_stage1=("stage1_accuracy", "min"),
        control=("control_accuracy", "mean"),
    )
    theirs = paper.rename(columns={"mean": "paper", "sd": "paper_sd"}).assign(variant="")
    cells = named(pd.DataFrame(ours).merge(theirs, on=keys, how="left"))

    gap = cells["mean"] - cells["paper"]
    tolerance = np.maximum(LEAST_TOLERANCE, 2 * cells["paper_sd"])
    agreement = pd.Series(np.select([gap > tolerance, gap < -tolerance], ["above", "below"], "agrees"))
    in_paper = cells["paper"].notna()
    chance = cells["benchmark"].map(CHANCE.get).astype(float)
    higher = np.maximum(cells["mean"], cells["paper"])
    cells = cells.assign(
        agreement=agreement.where(in_paper),
        reached=agreement.ne("below").where(in_paper),
        at_chance=agreement.eq("agrees") & (higher <= chance + LEAST_TOLERANCE),
        stuck=cells["worst_stage1"] < STUCK_BELOW,
        no_gain=cells["mean"] <= cells["control"],
    )
    model_places = cells["model"].map(list(models_in_order(cells)).index)
    benchmark_places = cells["benchmark"].map(benchmarks_in_order(cells).index)
    return cells.iloc[np.lexsort([benchmark_places, model_places])].reset_index(drop=True)


def grid(cells: pd.DataFrame, values: "pd.Series | list[str]") -> pd.DataFrame:
    """One value per cell, laid out as the paper lays out Table 1. Other models and benchmarks follow the paper's."""
    table = cells.assign(value=values).pivot(index="model", columns="benchmark", values="value")
    table = table.reindex(index=list(models_in_order(cells)), columns=benchmarks_in_order(cells))
    return table.rename(columns=column_title).rename_axis(index=None, columns=None)


def as_text(cells: pd.DataFrame) -> pd.DataFrame:
    """Each cell as `mean ± sd (the paper's)`, with the marks of `LEGEND`."""

    def text(cell: dict) -> str:
        spread = f" ± {cell['sd']:.1f}" if cell["seeds"] > 1 else ""
        published = f" ({cell['paper']:g})" if pd.notna(cell["paper"]) else ""
        applies = {
            "†": cell["stuck"],
            "‡": cell["no_gain"],
            "↑": cell["agreement"] == "above",
            "↓": cell["agreement"] == "below",
            "=": cell["at_chance"],
        }
        marks = "".join(mark for mark in applies if applies[mark])
        return f"{cell['mean']:.1f}{spread}{published} {marks:<2}"

    return grid(cells, [text(cell) for cell in cells.to_dict("records")]).fillna("")
