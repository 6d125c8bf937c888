"""Models and measures that the paper does not have. They are built from the modules of `srpr.core`."""
