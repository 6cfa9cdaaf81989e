"""The `task` table, which the task stack and switch prototypes share."""

from workbench.slurm.declarations import Field

TASK = Field(
    "task",
    "table",
    "One task of the step.",
    (
        Field("local_id", "integer", "Its rank on its node, from 0."),
        Field("global_id", "integer", "Its rank in its step, from 0."),
        Field("pid", "integer"),
    ),
    "record",
)
