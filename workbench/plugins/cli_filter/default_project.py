"""The generated project for a standalone cli_filter script."""

from workbench.plugins.common.sample_submissions import sample_submissions_project


def default_project(script: str, source: bytes) -> dict[str, str]:
    return sample_submissions_project("CliFilterPlugins=lua", source)
