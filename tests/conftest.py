from contextlib import contextmanager
from pathlib import Path

import jaxtyping
import pytest
from hypothesis import settings

from srpr.store import runs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

AUTHORS = Path(__file__).parents[2] / "shared" / "data"


def pytest_configure(config):
    """Most tests train for too few steps to learn anything. Those of these warnings ask for them."""
    for message in (".* is no better than its control", "The slots of .* cannot redraw their own images"):
        config.addinivalue_line("filterwarnings", f"ignore:{message}")


@pytest.fixture(scope="session")
def authors_files():
    """The Relations Game authors' own samples: between, then column patterns."""
    paths = AUTHORS / "mini_between_hexos.npz", AUTHORS / "mini_3task_col_patts_hexos.npz"
    if not all(path.exists() for path in paths):
        pytest.skip(f"the authors' sample files are not in {AUTHORS}")
    return paths


@pytest.fixture
def interrupted(monkeypatch):
    """A context in which training is stopped, as by Ctrl-C, right after its first checkpoint."""

    def stop(journal, state, curve, steps, record=runs.Checkpoints.record):
        record(journal, state, curve, steps)
        raise KeyboardInterrupt

    @contextmanager
    def context():
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(runs, "CHECKPOINT_SECONDS", 0)
            patch.setattr(runs.Checkpoints, "record", stop)
            yield

    return context


@pytest.fixture
def unchecked_shapes():
    """For a test of what srpr itself says of a wrong shape, which the check of its annotations would forestall."""
    jaxtyping.config.update("jaxtyping_disable", True)
    yield
    jaxtyping.config.update("jaxtyping_disable", False)
