"""The folder of compiled programs."""

import os
import subprocess
import sys

COMPILE = """import jax, numpy
from srpr.store.compiled import keep_compiled
keep_compiled()
jax.monitoring.register_event_listener(lambda event, **_: event.endswith("cache_hits") and print("hit"))
jax.jit(lambda x: x + 1)(numpy.ones(3))"""


def test_an_entry_that_was_cut_short_is_mended_on_the_first_miss(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    environment |= {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path)}

    def printed():
        done = subprocess.run([sys.executable, "-c", COMPILE], env=environment, capture_output=True, check=True)
        return (done.stdout + done.stderr).split()

    assert printed() == []
    (entry,) = tmp_path.rglob("*-cache")
    entry.write_bytes(entry.read_bytes()[:100])
    assert [printed(), printed()] == [[], [b"hit"]]
