#!/usr/bin/env bash
# Replicate every table and figure of the paper, which takes hours. For a first look, add --profile quick.
# The options are those of `srpr run`; see --help.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
. "$root/scripts/environment.sh"
exec "$python" -m srpr run "$@"
