"""The generated project for a standalone job_submit script."""

from collections.abc import Mapping

from workbench.plugins.common.sample_submissions import sample_submission_steps, sample_submissions_project
from workbench.project.settings import SlurmConf


def default_project(script: str, source: bytes) -> dict[str, str]:
    return sample_submissions_project("JobSubmitPlugins=lua", source)


def default_steps(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    return sample_submission_steps(conf)
