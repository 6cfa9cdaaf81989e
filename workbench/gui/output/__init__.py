"""The panels that show a run's output: Console, Log, Problems and Differences."""
