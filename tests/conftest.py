from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

AUTHORS = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def authors_files():
    """The Relations Game authors' own samples: between, then column patterns."""
    paths = AUTHORS / "mini_between_hexos.npz", AUTHORS / "mini_3task_col_patts_hexos.npz"
    if not all(path.exists() for path in paths):
        pytest.skip(f"the authors' sample files are not in {AUTHORS}")
    return paths
