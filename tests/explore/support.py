"""Explore a project that a test spells out."""

from tests.support import setup_of
from workbench.explore.keeping import Keeper
from workbench.explore.search import Search, Share


def explore(files, folder, runs=300, processes=1, until_found=False):
    search = Search(setup_of(files), Share(runs, processes), Keeper(folder))
    return search.run(should_stop=lambda: until_found and bool(search.result.failures))
