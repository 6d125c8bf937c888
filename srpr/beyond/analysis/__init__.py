"""Measures that the paper does not take: probes, shortcuts, readings in words, and intervals over seeds."""
