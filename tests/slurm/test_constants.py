from workbench.slurm import constants
from workbench.slurm.states import JobReason, JobState
from workbench.slurm.tables import slurm_table


def test_the_constants_equal_those_that_scripts_see():
    in_lua = {name: int(value) for name, value, _ in slurm_table("constants")}
    for name in ("NO_VAL8", "NO_VAL16", "NO_VAL", "NO_VAL64", "INFINITE", "INFINITE64", "NICE_OFFSET"):
        assert getattr(constants, name) == in_lua[name]


def test_states_and_reasons_have_the_numbers_of_slurm():
    assert JobState.PENDING.number == 0
    assert JobState.OUT_OF_MEMORY.number == 11
    assert JobState.COMPLETING.number == 0x8000
    assert JobReason.NONE.number == 0
    assert JobReason.JOB_HELD_USER.number == 16
