"""From names and settings to modules: every built-in part with its builder, and the same for a user's code."""
