"""The made-up project for a bare cli_filter script."""

from workbench.plugins.submissions import everyday_project


def bare_project(script: str, source: bytes) -> dict[str, str]:
    return everyday_project("CliFilterPlugins=lua", source)
