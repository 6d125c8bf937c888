"""Figures, one module a family, and the text that notebooks show beside them."""
