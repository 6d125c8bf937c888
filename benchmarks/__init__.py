"""Timings. `srpr bench` runs `compare`; docs/speed.md has the commands for the rest."""
