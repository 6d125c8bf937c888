"""`python -m srpr` is the `srpr` command."""

import sys

from srpr.runs.cli import main

sys.exit(main())
