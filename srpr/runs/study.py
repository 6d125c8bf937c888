"""What a notebook works with: its checked parameters, and the output folder that they name."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from srpr.analysis.table1 import summarise
from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.extensions.better_slots import improved
from srpr.runs import tables
from srpr.runs.files import write
from srpr.runs.places import output_folder
from srpr.runs.result import Result, run
from srpr.runs.rows import curve_rows, held_out_rows, question_kind_rows, table1_rows
from srpr.runs.slots import load_slots, slot_run
from srpr.runs.store import Run, Store
from srpr.settings import PROFILES, Experiment, pretraining
from srpr.settings.profiles import Kind
from srpr.settings.schema import Dataset

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SMOKE_WARNING = "smoke test of a few steps: these numbers are not results"


def provenance(table: pd.DataFrame, computed: bool) -> str:
    """The profile and seeds behind a table, and where it comes from."""
    profile, seeds = table["profile"].iloc[0], sorted(set(table["seed"]))
    origin = SMOKE_WARNING if profile == "smoke" else "computed in this run" if computed else "read from results/"
    return f"{profile} profile, seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}; {origin}"


class Study:
    """One profile and one seed, and where their runs, tables and figures go."""

    def __init__(self, profile: str = "quick", seed: int = 0, out: str | PathLike[str] | None = None) -> None:
        self.profile, self.seed = profile, Experiment(profile=profile, seed=seed).seed
        self.settings, self.out = PROFILES[profile], output_folder(out, profile)
        self.store = Store(self.out / "store")
        self.store.check()

    def __repr__(self) -> str:
        return f"Study({self.caption})"

    @property
    def caption(self) -> str:
        """What to write under a table or figure of this study."""
        return provenance(pd.DataFrame({"profile": [self.profile], "seed": [self.seed]}), computed=True)

    def experiment(self, **fields: Any) -> Experiment:
        """An experiment with this study's profile and seed."""
        return Experiment(**({"profile": self.profile, "seed": self.seed} | fields))

    def run(self, **fields: Any) -> Result:
        """Run such an experiment, or load it if it has been run."""
        return run(self.experiment(**fields), self.out)

    def pretraining(self, dataset: Dataset, kind: Kind = "small") -> Run:
        """This study's pretraining run for a dataset. It is trained now, unless it is stored or shipped."""
        return slot_run(self.profile, pretraining(self.profile, dataset, self.seed, kind), self.store)

    def slots(self, dataset: Dataset, kind: Kind = "small") -> SlotAutoencoder:
        """This study's Slot Attention for a dataset."""
        model = load_slots(self.pretraining(dataset, kind))
        return improved(model) if kind == "better" else model

    def record(self, name: str, rows: Iterable[tables.Row]) -> None:
        """Add rows to one of the output folder's tables. The profile and the seed are filled in."""
        tables.record(self.out, name, ({"profile": self.profile, "seed": self.seed} | row for row in rows))

    def recorded(self, name: str, which: tables.Row) -> tables.Row | None:
        """The row of one of the output folder's tables that has all these values, if there is one."""
        rows = tables.read(self.out / f"{name}.csv")
        if not which.keys() <= set(rows.columns):
            return None
        found = rows.loc[(rows[list(which)] == pd.Series(which)).all(axis=1)].to_dict("records")
        return found[0] if found else None

    def record_cells(self, result: Result) -> None:
        """Add a result to Table 1 and to the tables around it: curves, kinds of question, and unseen objects."""
        self.record("table1", table1_rows(result))
        self.record("curves", curve_rows(result))
        self.record("question_kinds", question_kind_rows(result))
        self.record("held_out", held_out_rows(result))

    def cells(self, results: Iterable[Result]) -> pd.DataFrame:
        """The cells of Table 1 that some results fill, beside the paper's."""
        rows = pd.DataFrame([row for result in results for row in table1_rows(result)])
        return summarise(rows, tables.reference("paper_table1"))

    def table(self, name: str, whole: bool = False) -> tuple[pd.DataFrame, str]:
        """This profile's rows of a table, or the reference rows if it has none, and a caption that says which.

        With `whole`, its own rows count only if they cover all that the reference does, on two seeds or more.
        """
        own = tables.read(self.out / f"{name}.csv")
        own = own if own.empty else own.loc[own["profile"] == self.profile]
        computed = not own.empty and (not whole or tables.covers(name, own))
        table = own if computed else tables.reference(name)
        return table, provenance(table, computed)

    def save(self, figure: "Figure", name: str, caption: str | None = None) -> "Figure":
        """Write a figure to `figures/` with its caption, and return it. A caption of its own means many seeds."""
        from srpr.plots.style import as_png, captioned  # importing it restyles Matplotlib

        picture = as_png(captioned(figure, caption or self.caption), dpi=130)
        write(self.out / "figures" / f"{name}{'' if caption else f'-seed{self.seed}'}.png", picture)
        return figure
