"""The `task` argument, which the hooks of task/lua and `workbench_switch_task_attach` receive."""

from workbench.slurm.declarations import Field

TASK = Field(
    "task",
    "table",
    "One task of the step.",
    (
        Field("local_id", "integer", "The task's rank on its node, starting at 0."),
        Field("global_id", "integer", "The task's rank in its step, starting at 0."),
        Field("pid", "integer", "The task's process id."),
    ),
    "record",
)
