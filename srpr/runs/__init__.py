"""The run store, experiments, notebook execution, workers and the command line."""
