"""Equinox models. Each handles one example, and `jax.vmap` makes the batch."""
