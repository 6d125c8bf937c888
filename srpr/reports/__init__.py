"""This paper alone: its grids of experiments, its rows, its tables and its figures."""
