"""The whole of *Sparse Relational Reasoning with Object-Centric Representations* (Spies, Russo and Shanahan, 2022).

This folder works alone. It imports only `srpr.checks`, reads and writes no file, starts no process and draws nothing.
README.md, beside this file, maps the paper's sections to its files, and trains a model in one page.
"""
