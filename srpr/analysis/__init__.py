"""Measures of trained models. Nothing here trains a network."""
