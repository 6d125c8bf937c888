"""Rules from a few pictures: statements and measures about their objects, searched for the shortest.

`learner.py` is the estimator, and leads through these steps:

1. Pixels to objects: `ink`, `cutting`, `objects`, `silhouettes`.
2. Objects to a table of `facts`: `measures`, `shapes`, `vocabulary`, `tables`, `variations`. `known` needs no pixels.
3. What may be said of them: `phrases`, `statements`, `terms`, `matches`, `columns`.
4. The search: `conditions`, `thresholds`, `candidates`, `decisions`, `odd_one`, `rules`.
5. Showing a rule: `words`, `statement_words`, `picture`.
"""
