"""Rules from a few pictures: each object looks at one other, and reads one named number. Start at `learner.py`."""
