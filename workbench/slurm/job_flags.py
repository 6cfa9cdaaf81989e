"""The bits of a job's `bitflags` field that slurmctld acts on or that scontrol shows."""

from enum import IntFlag


class JobFlag(IntFlag):
    """A bit of `job_desc.bitflags`, with Slurm's name for it."""

    KILL_INV_DEP = 1 << 0
    NO_KILL_INV_DEP = 1 << 1
    GRES_ENFORCE_BIND = 1 << 4
    SPREAD_JOB = 1 << 8
    USE_MIN_NODES = 1 << 9
    JOB_NTASKS_SET = 1 << 14
    JOB_CPUS_SET = 1 << 15
    GRES_DISABLE_BIND = 1 << 19
    RESET_ACCRUE_TIME = 1 << 21
    EXTERNAL_JOB = 1 << 24
    GRES_ONE_TASK_PER_SHARING = 1 << 38
    GRES_MULT_TASKS_PER_SHARING = 1 << 39
    GRES_ALLOW_TASK_SHARING = 1 << 40
    STEPMGR_ENABLED = 1 << 41
    SPREAD_SEGMENTS = 1 << 43
    CONSOLIDATE_SEGMENTS = 1 << 44
    EXPEDITED_REQUEUE = 1 << 45
    RESET_SPREAD_SEGMENTS = 1 << 48
    RESET_CONSOLIDATE_SEGMENTS = 1 << 49
