"""Explore a project that a test spells out."""

from tests.support import make_setup
from workbench.explore.artifacts import ArtifactWriter
from workbench.explore.explorer import Explorer, Workload


def explore(files, folder, runs=300, processes=1, until_found=False):
    search = Explorer(make_setup(files), Workload(runs, processes), ArtifactWriter(folder))
    return search.run(should_stop=lambda: until_found and bool(search.result.failures))
