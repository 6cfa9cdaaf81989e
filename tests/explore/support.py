"""Runs the explorer on a project that is given as a dictionary of files."""

from tests.support import make_setup
from workbench.explore.artifacts import ArtifactWriter
from workbench.explore.explorer import Explorer, Workload


def explore(files, folder, runs=300, processes=1, until_found=False):
    explorer = Explorer(make_setup(files), Workload(runs, processes), ArtifactWriter(folder))
    return explorer.run(should_stop=lambda: until_found and bool(explorer.result.failures))
