"""What a notebook works with: its checked parameters, and the output folder that they name."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from srpr.beyond.analysis.summary import SHIPPED_RUN
from srpr.beyond.extensions.better_slots import improved
from srpr.checks.errors import SrprError
from srpr.core.autoencoder import SlotAutoencoder
from srpr.experiments.experiment import Experiment
from srpr.experiments.local import on_generated
from srpr.experiments.result import Result
from srpr.experiments.running import run
from srpr.experiments.shipped import SHIPPED_PROFILE, SHIPPED_SEED
from srpr.experiments.slots import load_slots, slot_run
from srpr.reports import tables
from srpr.reports.rows import cue_rows, curve_rows, held_out_rows, of_an_earlier_recipe, question_kind_rows, table1_rows
from srpr.reports.table1 import summarise
from srpr.settings import PROFILES, pretraining
from srpr.settings.pretrainings import Kind
from srpr.store.compiled import keep_compiled
from srpr.store.files import write
from srpr.store.places import output_folder
from srpr.store.runs import Run, Store
from srpr.store.tables import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SMOKE_WARNING = "smoke test of a few steps: these numbers are not results"
_TAKES_SHIPPED = (
    "To save time, `study.run` loads **trained runs that ship with srpr**, and only tests them again. To train them "
    "yourself, set `shipped = False` in the first cell."
)


def _origin(table: pd.DataFrame, computed: bool) -> str:
    if table["profile"].iloc[0] == "smoke":
        return SMOKE_WARNING
    if not computed:
        return "read from results/"
    is_shipped = tables.is_shipped(table)
    if is_shipped.all():
        return "shipped runs, scored in this run"
    return "computed in this run, partly from shipped runs" if is_shipped.any() else "computed in this run"


def provenance(table: pd.DataFrame, computed: bool) -> str:
    """The profile and seeds behind a table, and where it comes from."""
    profile = table["profile"].iloc[0]
    seeds = sorted(set(table["seed"]))
    noun = "seeds" if len(seeds) > 1 else "seed"
    return f"{profile} profile, {noun} {', '.join(map(str, seeds))}; {_origin(table, computed)}"


class Study:
    """One profile and one seed, and where their runs, tables and figures go.

    Args:
        profile: The sizes and steps of its experiments.
        seed: Their seed.
        out: The output folder. The default is `outputs/<profile>`.
        shipped: Whether to take the trained runs that ship with srpr, which are of the quick profile. Without
            this, it ignores any rows that such runs have left in the output folder.
    """

    def __init__(
        self, profile: str = "quick", seed: int = 0, out: str | PathLike[str] | None = None, shipped: bool = False
    ) -> None:
        if not isinstance(shipped, bool):
            raise SrprError(f"shipped must be True or False, not {shipped!r}.")
        self.profile = profile
        self.seed = Experiment(profile=profile, seed=seed).seed
        self.shipped = shipped
        self.settings = PROFILES[profile]
        self.out = output_folder(out, profile)
        self.store = Store(self.out / "store")
        self.store.check()
        self._was_shipped: dict[str, bool] = {}  # by the hash of each run that it has used
        self._seeds: set[int] = set()  # of those runs
        keep_compiled()

    def __repr__(self) -> str:
        return f"Study({self.caption})"

    def _repr_markdown_(self) -> str:
        settings = f"You are using the {self.profile} profile, with seed {self.seed}."
        if self.profile == "smoke":
            return f"{settings} This is a {SMOKE_WARNING}."
        if self.shipped and (self.profile, self.seed) == (SHIPPED_PROFILE, SHIPPED_SEED):
            return f"{settings} {_TAKES_SHIPPED}"
        return settings

    @property
    def caption(self) -> str:
        """What to write under a table or figure of this study. It speaks of the runs that it has used so far."""
        marks = set(self._was_shipped.values()) or {False}
        seeds = self._seeds or {self.seed}
        used = [{"profile": self.profile, "seed": seed, SHIPPED_RUN: mark} for seed in seeds for mark in marks]
        return provenance(pd.DataFrame(used), computed=True)

    def experiment(self, **fields: Any) -> Experiment:
        """An experiment with this study's profile and seed."""
        return Experiment(**({"profile": self.profile, "seed": self.seed} | fields))

    def run(self, **fields: Any) -> Result:
        """Run such an experiment, or load it if it has been run."""
        return self._used(run(self.experiment(**fields), self.out, shipped=self.shipped))

    def _used(self, result: Result) -> Result:
        """Note where a result comes from, for the caption and for the rows that name its hash."""
        self._was_shipped |= {stage.digest: result.shipped for stage in result.stages}
        self._seeds.add(result.experiment.seed)
        return result

    def pretraining(self, dataset: str, kind: Kind = "small") -> Run:
        """This study's pretraining run for a dataset. It is trained now, unless it is stored or shipped."""
        return slot_run(self.profile, pretraining(self.profile, dataset, self.seed, kind), self.store)

    def local_pretraining(self, dataset: str) -> Run:
        """The same for `local_sa`, on "loose", "tetrominoes", "sprites" or "sort_of_clevr" scenes."""
        return slot_run(self.profile, on_generated(self.profile, dataset, self.seed), self.store)

    def slots(self, dataset: str, kind: Kind = "small") -> SlotAutoencoder:
        """This study's Slot Attention for a dataset."""
        model = load_slots(self.pretraining(dataset, kind))
        return improved(model) if kind == "better" else model

    def record(self, name: str, rows: Iterable[Row] | pd.DataFrame, by: Sequence[str] = ()) -> None:
        """Add rows to a table of the output folder. The profile and the seed are filled in where a row has none.

        Args:
            name: One of srpr's tables, or a name of your own.
            rows: Dicts, or a DataFrame.
            by: For a table of your own, the columns that name a row, beside the profile and the seed. A new row
                replaces one with the same values there. Without them, it replaces only its exact copy.
        """
        listed = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
        filled = ({"profile": self.profile, "seed": self.seed} | self._mark(row) | dict(row) for row in listed)
        named = [by] if isinstance(by, str) else by
        keys = list(dict.fromkeys(["profile", "seed", *named])) if by else []
        tables.record(self.out, name, filled, keys)

    def _mark(self, row: Mapping[Any, Any]) -> Row:
        """The column that says that a row is of a shipped run, if its hash is that of one."""
        return {SHIPPED_RUN: True} if self._was_shipped.get(row.get("settings", "")) else {}

    def _rows(self, name: str) -> pd.DataFrame:
        rows = tables.read(tables.table_path(self.out, name))
        return rows if self.shipped else rows.loc[~tables.is_shipped(rows)]

    def own_rows(self, name: str) -> pd.DataFrame:
        """This profile's rows of one of the output folder's tables. There may be none."""
        rows = self._rows(name)
        return rows if rows.empty else rows.loc[rows["profile"] == self.profile]

    def recorded(self, name: str, which: Row) -> Row | None:
        """The row of one of the output folder's tables that has all these values, if there is one."""
        rows = self._rows(name)
        if not which.keys() <= set(rows.columns):
            return None
        found = rows.loc[(rows[list(which)] == pd.Series(which)).all(axis=1)]
        if found.empty:
            return None
        if "settings" in which:
            self._was_shipped[which["settings"]] = tables.is_shipped(found).iloc[0]
        return found.to_dict("records")[0]

    def record_cells(self, result: Result) -> None:
        """Add a result to Table 1 and to the tables around it: curves, kinds of question, and unseen objects.

        A result that differs from the plain experiment of its cell gets a row of its own, named in `variant`.
        """
        self.record("table1", table1_rows(self._used(result)))
        tables.record(self.out, "curves", curve_rows(result), whole_curves=True)
        self.record("question_kinds", question_kind_rows(result))
        self.record("held_out", held_out_rows(result))
        if self.profile == "faithful":
            self.record("cue_use", cue_rows(result))

    def cells(self, results: Iterable[Result]) -> pd.DataFrame:
        """The cells of Table 1 that some results fill, beside the paper's."""
        rows = pd.DataFrame([row for result in results for row in table1_rows(self._used(result))])
        return summarise(rows, tables.reference("paper_table1"))

    def table(self, name: str, whole: bool = False) -> tuple[pd.DataFrame, str]:
        """This profile's rows of a table, or the reference rows if it has none, and a caption that says which.

        With `whole`, variants are left out, and its own rows count only if they cover all that the reference does,
        on two seeds or more.
        """
        own = self.own_rows(name)
        source = self.profile if name in tables.reference_names(self.profile) else "cpu"
        if not own.empty and name not in tables.reference_names(source):
            return own, provenance(own, computed=True)
        own = tables.plain(own) if whole else own
        computed = not own.empty and (not whole or tables.covers(name, own, source))
        table = own if computed else tables.reference(name, source)
        return table, provenance(table, computed)

    def save(
        self, figure: "Figure", name: str, caption: str | None = None, formats: Sequence[str] = ("png",)
    ) -> "Figure":
        """Write a figure to `figures/` with its caption, and return it.

        Args:
            figure: Any Matplotlib figure.
            name: Of the file. This study's seed is added, unless the caption is another than its own.
            caption: Where its numbers come from: `study.caption`, or what `table` returned.
            formats: Any of "png", "pdf" and "svg". A name that ends in one of them is saved as that.
        """
        from srpr.plots.saving import FORMATS, as_file
        from srpr.plots.style import captioned  # importing it restyles Matplotlib

        stem, _, ending = name.rpartition(".")
        if ending in FORMATS:
            name, formats = stem, [ending]
        if caption or self.profile == "smoke":
            captioned(figure, caption or SMOKE_WARNING)
        seed = f"-seed{self.seed}" if caption in (None, self.caption) else ""
        for format in [formats] if isinstance(formats, str) else formats:
            write(self.out / "figures" / f"{name}{seed}.{format}", as_file(figure, format))
        return figure


def rows_of(study: Study, name: str, profile: str, whole: bool = False) -> tuple[pd.DataFrame, str]:
    """A profile's plain rows, and a caption that says where they come from. There may be none.

    Args:
        study: Its output folder is read if it has that profile. Otherwise the rows are the committed ones.
        name: Of the table.
        profile: Whose rows are wanted.
        whole: Whether the study's rows count only if they cover all that the committed ones do.
    """
    is_committed = name in tables.reference_names(profile)
    own = tables.plain(study.own_rows(name))
    own = own.loc[~of_an_earlier_recipe(name, own)]
    if study.profile == profile and not own.empty:
        falls_short = whole and is_committed and not tables.covers(name, own, profile)
        if not falls_short:
            return own, provenance(own, computed=True)
    if not is_committed:
        return pd.DataFrame(), f"the {profile} profile has no rows of {name}.csv"
    committed = tables.plain(tables.reference(name, profile))
    return committed, provenance(committed, computed=False)
