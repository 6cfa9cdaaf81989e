"""The made-up project for a bare job_submit script."""

from workbench.plugins.submissions import everyday_project


def bare_project(script: str, source: bytes) -> dict[str, str]:
    return everyday_project("JobSubmitPlugins=lua", source)
