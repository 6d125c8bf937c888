#!/usr/bin/env bash
# Every table and figure: ./run_all.sh --profile quick. The options are those of `srpr run`; see --help.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
. "$root/scripts/environment.sh"
exec "$python" -m srpr run "$@"
