"""Executing one job's notebook with papermill. `python -m srpr.jobs.execute` is a local worker."""

import json
import os
import sys
import tempfile
from pathlib import Path

from srpr.progress import NO_BARS
from srpr.workers import become_worker

PARAMETERS = ("profile", "seed", "out")  # that every notebook must have
_SHIPPED = "shipped"  # the parameter of those that can take shipped runs
_KERNEL_OPTIONS = (
    "--HistoryManager.enabled=False",
    "--IPKernelApp.exec_lines=import gc; gc.set_threshold(50_000)",  # importing and tracing make many lasting objects
)


def outcome_file(out: Path, name: str) -> Path:
    """Where a job says how it ended: the file is empty after a success, and holds the error after a failure."""
    return out / "logs" / f"{name}.outcome"


def _use_this_interpreter(folder: Path) -> None:
    """Put a `python3` kernel first on Jupyter's path, so that no kernel of the user's takes its place."""
    spec = folder / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", *_KERNEL_OPTIONS]
    spec.write_text(json.dumps({"argv": command, "display_name": "Python 3", "language": "python"}))
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("JUPYTER_PATH")]))


def for_papermill(path: Path) -> str:
    """papermill reads braces in a path as a template."""
    return str(path).replace("{", "{{").replace("}", "}}")


def execute(notebook: Path, name: str, profile: str, seed: int, out: Path, shipped: bool = False) -> bool:
    """Execute a notebook into `out/notebooks`, write its outcome, and say whether it succeeded."""
    import papermill

    executed = out / "notebooks" / f"{name}.ipynb"
    problem = ""
    executed.parent.mkdir(parents=True, exist_ok=True)
    os.environ[NO_BARS] = "1"  # the runner shows the progress
    with tempfile.TemporaryDirectory() as folder:
        _use_this_interpreter(Path(folder))
        try:
            parameters = {"profile": profile, "seed": seed, "out": str(out)}
            if _SHIPPED in papermill.inspect_notebook(for_papermill(notebook)):
                parameters[_SHIPPED] = shipped
            papermill.execute_notebook(
                for_papermill(notebook),
                for_papermill(executed),
                parameters=parameters,
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                cwd=notebook.parent,
            )
        except papermill.PapermillExecutionError as error:
            first_line = error.source.strip().partition("\n")[0]
            problem = f"in cell [{error.exec_count}] ({first_line}): {error.ename}: {error.evalue}\n  See {executed}"
        except Exception as error:  # a dead kernel or a full disk: the runner reports it like any other failure
            problem = f"with {type(error).__name__}: {error}"
    unfinished = outcome_file(out, name).with_suffix(".tmp")  # on a full disk, a failure must not leave an empty file
    unfinished.write_text(problem, encoding="utf-8")
    unfinished.replace(outcome_file(out, name))
    return not problem


if __name__ == "__main__":
    become_worker()
    notebook, name, profile, seed, out, shipped = sys.argv[1:]
    sys.exit(not execute(Path(notebook), name, profile, int(seed), Path(out), shipped == "True"))
