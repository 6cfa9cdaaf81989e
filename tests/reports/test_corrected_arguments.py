"""A replay of a released trace accepts the corrected defaults in hook arguments, and nothing else."""

import pytest

from tests.reports.test_replay_comparison import trace_of
from workbench.reports.replay_comparison import compare_replay
from workbench.trace import events as ev


def call_with(entries):
    fields = tuple(ev.Value("string", f'"{text}"', name) for name, text in entries.items())
    return ev.CallEnded(1, "ok", 0, stack=(ev.Value("table", str(entries), "argument", fields),))


@pytest.mark.parametrize("revision", [0, 1])
@pytest.mark.parametrize(
    ("recorded", "replayed", "is_correction"),
    [
        ({"A": 1}, {"SLURM_SUBMIT_DIR": "/", "A": 1, "SLURM_NTASKS": 2}, True),
        ({"A": 1}, {"SLURM_SUBMIT_DIR": "/", "A": 2}, False),
        ({"SLURM_NTASKS": 1}, {"SLURM_SUBMIT_DIR": "/", "SLURM_NTASKS": 2}, False),
        ({"type": "srun"}, {"type": "srun", '["msg-timeout"]': 10}, True),
        ({"type": "srun"}, {"type": "srun", "account": "a"}, False),
        ({"name": "true", "min_cpus": 1}, {"name": "interactive", "min_cpus": 1}, True),
        ({"name": "true", "min_cpus": 1}, {"name": "other", "min_cpus": 1}, False),
    ],
)
def test_only_corrected_entries_may_differ(recorded, replayed, is_correction, revision):
    comparison = compare_replay(
        trace_of(call_with(recorded), revision=revision), trace_of(call_with(replayed))
    )
    assert (comparison.first_difference is None) == (is_correction and revision == 0)
