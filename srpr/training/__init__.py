"""The training loop, pretraining, and the two-stage curriculum."""
