"""Scenes and tasks, in NumPy alone."""
