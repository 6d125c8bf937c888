"""The `srpr` command."""

import argparse
import io
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from srpr.checks.errors import SrprError
from srpr.settings import PROFILES
from srpr.store.places import NOTEBOOKS, output_folder

if TYPE_CHECKING:
    from srpr.reports.study import Study

BENCH_CASES = ("predinet", "slot_predinet", "relation_net", "slot_attention")
_LEAST_SLURM_MINUTES = 3  # a job is stopped 90 seconds before its limit, and up to a minute before that


def _whole(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not valid: choose a whole number, {least} or more")
        return int(text)

    return parse


def _run(args: argparse.Namespace) -> int:
    import jax

    from srpr.experiments.experiment import Experiment
    from srpr.experiments.shipped import SHIPPED_PROFILE
    from srpr.jobs.links import relink_executed
    from srpr.jobs.plan import plan
    from srpr.jobs.runner import run_jobs
    from srpr.jobs.slurm import Cluster
    from srpr.jobs.times import duration
    from srpr.reports.study import Study

    jax.config.update("jax_platforms", "cpu")  # any GPU is for the workers, which do not inherit this
    started = time.monotonic()
    profile = args.profile or (SHIPPED_PROFILE if args.shipped else "faithful")
    notebooks = args.notebooks.resolve()
    out = output_folder(args.out, profile, notebooks)
    request = (args.slurm_time, args.slurm_account, args.slurm_qos, args.slurm_wckey)
    if any(request) and not args.slurm:
        raise SrprError("The --slurm-... options need --slurm PARTITION.")
    cluster = Cluster(args.slurm, *request) if args.slurm else None
    seeds = [Experiment(seed=seed).seed for seed in args.seeds or ()]  # which refuses one that is too large
    jobs = plan(notebooks, profile, seeds, args.only, out, args.shipped, args.all)
    if problems := run_jobs(jobs, args.jobs, cluster):
        print(
            "", *problems, "Finished runs are kept: the same command carries on from them.", sep="\n", file=sys.stderr
        )
    relink_executed(out / "notebooks")
    study = Study(profile, (seeds or PROFILES[profile].seeds)[0], out, args.shipped)
    if not problems:
        _print_table1(study)
    print(f"\nNotebooks: {out / 'notebooks'}\nFigures:   {out / 'figures'}\nTables:    {out / '*.csv'}", flush=True)
    if not args.no_site:
        try:
            from srpr.jobs.site import build_site

            print(f"Site:      {build_site(study)}")
        except Exception as error:  # whatever it is, the results above stand
            print(f"srpr: The site was not built, and all else is kept. {error}", file=sys.stderr)
            return 1
    if problems:
        return 1
    print(f"Done in {duration(time.monotonic() - started)}.")
    return 0


def _print_table1(study: "Study") -> None:
    from srpr.reports.study import SMOKE_WARNING
    from srpr.reports.table1 import LEGEND, as_text, summarise
    from srpr.reports.tables import reference

    if study.profile == "smoke":
        print(f"\nThis was a {SMOKE_WARNING}.")
    elif (study.out / "table1.csv").exists():
        rows, caption = study.table("table1")
        table = as_text(summarise(rows, reference("paper_table1")))
        print(f"\nTable 1: test accuracy in percent ({caption})\n\n{table.to_string()}\n\n{LEGEND}")


def _status(args: argparse.Namespace) -> int:
    from srpr.jobs.times import duration
    from srpr.store.runs import Store

    folders = [output_folder(args.out, profile) for profile in PROFILES]
    stores = [Store(folder / "store") for folder in dict.fromkeys(folders) if (folder / "store").is_dir()]
    if not stores:
        print(f"There are no runs in {folders[0] if args.out else folders[0].parent}.")
    for store in stores:
        store.check()
        runs = store.runs()
        print(f"{store.root.parent}: {sum(run.finished for run in runs)} of {len(runs)} started runs are finished")
        if taken := store.for_shipped.runs():
            print(f"  {len(taken)} more, in {store.for_shipped.root}, are shipped runs or were trained on top of them")
        for run in runs:
            try:
                at = run.progress() or (0, "?")
                state = f"took {duration(run.record['seconds'])}" if run.finished else f"at step {at[0]} of {at[1]}"
            except SrprError as error:
                state = str(error)
            print(f"  {run.folder.name:<76} {state}")
    return 0


def _init(args: argparse.Namespace) -> int:
    from srpr.jobs.links import copy_notebooks

    folder = output_folder(args.folder, "")
    count = copy_notebooks(folder)
    print(f"Copied {count} notebooks and the manual to {folder}. Pass it to `srpr run --notebooks` to run your copies.")
    return 0


def _bench(args: argparse.Namespace) -> int:
    from srpr.jobs.bench import bench

    return bench(args.cases, output_folder(args.out, "bench"), args.rounds, compiled=not args.eager)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="srpr", description="Sparse relational reasoning, reproduced.")
    commands = parser.add_subparsers(required=True, metavar="{run,status,init,bench}")

    def command(name: str, action: Callable[[argparse.Namespace], int], text: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        sub.set_defaults(action=action, parser=sub)
        return sub

    run = command("run", _run, "Execute the paper's notebooks, training whatever is not yet stored.")
    run.add_argument(
        "--profile", choices=PROFILES, help="sizes, steps and seeds (default: faithful, or quick with --shipped)"
    )
    run.add_argument(
        "--shipped", action="store_true", help="score the trained runs that ship with srpr, and train only any others"
    )
    run.add_argument("--seeds", type=_whole(0), nargs="+", metavar="N", help="default: the profile's")
    which = run.add_mutually_exclusive_group()
    which.add_argument("--only", nargs="+", metavar="NN", help="notebook numbers, such as 03 14 (default: 00 to 11)")
    which.add_argument("--all", action="store_true", help="also the notebooks that go beyond the paper")
    run.add_argument("--no-site", action="store_true", help="do not build the site at the end")
    run.add_argument("--out", metavar="DIR", help="default: outputs/<profile>, beside any --notebooks")
    run.add_argument("--jobs", type=_whole(1), metavar="N", help="local workers (default: one a core, or one on a GPU)")
    run.add_argument("--slurm", metavar="PARTITION", help="submit the jobs to this SLURM partition")
    run.add_argument(
        "--slurm-time",
        type=_whole(_LEAST_SLURM_MINUTES),
        metavar="MINUTES",
        help="after which a job is requeued (default: 240, or the partition's limit if that is less)",
    )
    run.add_argument("--slurm-account", metavar="NAME", help="the account to charge")
    run.add_argument("--slurm-qos", metavar="NAME", help="the quality of service to ask for")
    run.add_argument("--slurm-wckey", metavar="KEY", help="a workload characterisation key (default: none is sent)")
    run.add_argument("--notebooks", type=Path, default=NOTEBOOKS, metavar="DIR", help="run the notebooks in DIR")
    status = command("status", _status, "List the finished and unfinished runs.")
    status.add_argument("--out", metavar="DIR", help="default: each of outputs/<profile>")
    init = command("init", _init, "Copy the notebooks and the manual to a folder of your own.")
    init.add_argument("folder", metavar="DIR")
    bench = command("bench", _bench, "Time our training steps beside PyTorch's, on one core.")
    bench.add_argument("--cases", choices=BENCH_CASES, nargs="+", default=BENCH_CASES, help="default: all")
    bench.add_argument(
        "--rounds", type=_whole(1), default=9, metavar="N", help="turns that each side gets (default: 9)"
    )
    bench.add_argument("--eager", action="store_true", help="skip torch.compile, which takes minutes")
    bench.add_argument("--out", metavar="DIR", help="default: outputs/bench")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every encoding has Table 1's arrows
    args, unknown = _parser().parse_known_args(arguments)
    if unknown:
        args.parser.error(f"unknown arguments: {' '.join(unknown)}")  # its usage line lists the valid ones
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leave a GPU's memory to the workers
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return args.action(args)
    except (SrprError, OSError) as error:
        print(f"srpr: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped. The same command carries on from here.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
