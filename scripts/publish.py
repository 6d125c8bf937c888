"""Make an output folder the reference: `python scripts/publish.py outputs/faithful`.

It takes whatever has finished, so a long run can be committed in parts. The rows say which profile the folder holds.
They join that profile's tables in results/, and its pretrained Slot Attention joins srpr/weights/. With --runs, the
folder is that of `srpr run --profile quick --all`, and its runs take the place of those in srpr/trained/.
"""

import argparse
import shutil
import sys
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import pandas as pd

from srpr.checks.errors import SrprError
from srpr.data.tasks import BENCHMARKS, DATASETS
from srpr.experiments.experiment import Experiment
from srpr.experiments.local import SHIPPED_LOCAL, on_generated
from srpr.experiments.shipped import SHIPPED_PROFILE, TRAINED
from srpr.experiments.slots import SHIPPED
from srpr.reports import tables
from srpr.reports.table1 import MODELS
from srpr.settings import PROFILES, pretraining
from srpr.settings.pretrainings import Kind
from srpr.store.places import output_folder
from srpr.store.runs import Store

FIRST_PROFILE = "cpu"  # its tables lie in results/ itself
ABOUT_THE_DATA = ("shortcuts",)  # these tables involve no model, so all profiles share them


def read_tables(out: Path) -> dict[str, pd.DataFrame]:
    """Those of srpr's tables that the folder has. A user's own tables are never published."""
    found = {name: tables.read(tables.table_path(out, name)) for name in tables.KEYS}
    return {name: rows for name, rows in found.items() if not rows.empty}


def profile_of(found: Mapping[str, pd.DataFrame], out: Path) -> str:
    """The one profile with reference results that the folder has trained.

    Only a table that is keyed by profile counts. A claim names the profile that it rests on, which may be another.
    """
    named = {profile for name, rows in found.items() if "profile" in tables.KEYS[name] for profile in rows["profile"]}
    publishable = sorted(named.intersection(tables.REFERENCE_FOLDERS))
    if len(publishable) != 1:
        wanted = " or ".join(tables.REFERENCE_FOLDERS)
        raise SrprError(f"{out} must have rows of one profile, {wanted}. It has: {', '.join(sorted(named)) or 'none'}.")
    return publishable[0]


def publish_rows(found: Mapping[str, pd.DataFrame], profile: str, folder: Path) -> None:
    """A row replaces only the committed row with its own key, so a variant never takes the plain row's place."""
    for name, rows in found.items():
        own = rows.loc[rows["profile"] == profile] if "profile" in rows else rows
        if name in ABOUT_THE_DATA:
            path = tables.table_path(tables.REFERENCE_FOLDERS[FIRST_PROFILE], name)
            tables.merge(path, own.drop(columns=["profile", "seed"], errors="ignore"))
        else:
            tables.merge(tables.table_path(folder, name), own)
        print(f"{name}.csv: {len(own)} rows published")


def publish_weights(store: Store, profile: str, shipped: Store) -> None:
    """Add each finished pretraining of the profile. None is ever replaced, since users' stored runs may read it."""
    kinds: list[Kind] = [*PROFILES[profile].slot_sizes]
    if profile == FIRST_PROFILE:
        kinds.append("better")
    every = product(DATASETS, PROFILES[profile].seeds, kinds)
    wanted = [pretraining(profile, *which) for which in every]
    if profile == FIRST_PROFILE:
        wanted += [on_generated(profile, name, seed) for name, seeds in SHIPPED_LOCAL.items() for seed in seeds]
    for settings in dict.fromkeys(wanted):
        run = store.at(settings)
        if run.finished and not shipped.at(settings).finished:
            shutil.copytree(run.folder, shipped.at(settings).folder)
            print(f"{run.folder.name}: published")


def publish_runs(store: Store, trained: Store) -> None:
    """Make a store's runs the shipped ones, if it has all of Table 1. `refresh.py` then names any other that lacks."""
    for (encoder, reasoner), benchmark in product(MODELS, BENCHMARKS):
        experiment = Experiment(encoder=encoder, reasoner=reasoner, benchmark=benchmark, profile=SHIPPED_PROFILE)
        last = experiment.stage2() or experiment.stage1()
        if not store.at(last).finished:
            raise SrprError(f"{store.root} lacks {last.label}. Train all of {SHIPPED_PROFILE} there first.")
    for older in trained.runs():
        shutil.rmtree(older.folder)
    finished = [run for run in store.runs() if run.finished and not (SHIPPED.root / run.folder.name).exists()]
    for run in finished:
        run.copy_to(trained.root / run.folder.name, shipped=True)
    print(f"{len(finished)} runs published")


def publish(out: Path) -> None:
    """Publish all that an output folder has finished."""
    found = read_tables(out)
    profile = profile_of(found, out)
    folder = tables.REFERENCE_FOLDERS[profile]
    publish_rows(found, profile, folder)
    publish_weights(Store(out / "store"), profile, SHIPPED)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", help="default: outputs/faithful, or outputs/quick with --runs")
    parser.add_argument("--runs", action="store_true", help="ship its trained runs, in place of publishing its rows")
    args = parser.parse_args()
    try:
        if args.runs:
            publish_runs(Store(output_folder(args.out, SHIPPED_PROFILE) / "store"), TRAINED)
        else:
            publish(output_folder(args.out, "faithful"))
    except SrprError as error:
        sys.exit(f"publish: {error}")
