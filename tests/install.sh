#!/usr/bin/env bash
# Install the last commit from a wheel and from a git URL, each into a clean environment, and run the smoke profile.
# It needs a package index. `tests/install.sh wheel` or `git` does one of the two. Any further arguments go to
# `srpr run`, in place of --all.
# With SRPR_LOCKED=1 the libraries are those of requirements.lock, and otherwise the newest that are allowed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
ways=${1:-wheel git}
[ $# -gt 1 ] || set -- "$ways" --all
work=$(mktemp -d "${TMPDIR:-/tmp}/srpr install.XXXXXX")
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
cd "$work"
git clone --quiet "$root" source
options=(--quiet --disable-pip-version-check --no-compile --only-binary :all:)
if [ -n "${SRPR_LOCKED:-}" ]; then
    options+=(--constraint source/requirements.lock)
fi
for way in $ways; do
    python3 -m venv "$way"
    if [ "$way" = wheel ]; then
        "$way/bin/python" -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir built ./source
        "$way/bin/python" -m pip install "${options[@]}" built/*.whl
    else
        "$way/bin/python" -m pip install "${options[@]}" "git+file://${work// /%20}/source"
    fi
    "$way/bin/srpr" init "$way notebooks"
    "$way/bin/srpr" run --profile smoke --out "$way outputs" "${@:2}"
    test -s "$way notebooks/manual/api.md"
    test -s "$way outputs/site/index.html"
    test -s "$way outputs/site/manual-api.html"
done
