"""Executing notebooks: the plan, the local and SLURM workers, the site and the command line."""

import sys

# jsonschema, which reads notebooks, does without this optional checker of web addresses. Notebooks have no use for it,
# and importing it would cost the command and each of its jobs over a second.
sys.modules.setdefault("rfc3987_syntax", None)  # pyright: ignore
