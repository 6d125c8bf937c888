#!/usr/bin/env bash
# Every check: ruff, pyright, the import rules, pytest, and nbval on every notebook.
# It leaves out the slow tests: --slow adds them, and --only-slow runs nothing else.
# With any other arguments, it hands them to pytest and runs that alone.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
extras="test slurm"
. "$root/scripts/environment.sh"
cd "$root"
unset PYTHONDONTWRITEBYTECODE # the tests start Python hundreds of times
if [ $# -eq 0 ] || [ "$*" = --slow ]; then
    "$python" -m ruff check .
    "$python" -m ruff format --check .
    "$python" -m pyright --pythonpath "$python"
    "$python" -c 'from importlinter.cli import lint_imports_command; lint_imports_command()'
fi
if [ $# -eq 0 ] || [ "$*" = --slow ] || [ "$*" = --only-slow ]; then
    export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PJRT_NPROC=1
    # Each file goes to one worker. The notebooks come last and are alike in length, so the workers end together.
    set -- --numprocesses 2 --dist loadscope --no-loadscope-reorder "$@"
fi
exec "$python" -m pytest "$@"
