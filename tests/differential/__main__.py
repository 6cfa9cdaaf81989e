"""Compares the simulation with a real Slurm on generated commands. `make differential` runs this."""

import re
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path

import click

from tests.differential.comparison import Recording, compare, record
from tests.differential.generator import KINDS, generate
from workbench.cli.options import RELEASE
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.util.problems import BadInput
from workbench.verify.players import RealSlurm

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("recordings", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--prefix", type=click.Path(path_type=Path), help="Record new cases on the Slurm in this folder."
)
@click.option(
    "--slurm", "release", type=RELEASE, help="The release to simulate. The default is the real one."
)
@click.option("--seed", default=1, show_default=True, help="The seed of the new cases.")
@click.option("--count", default=1000, show_default=True, help="The number of new cases.")
@click.option("--save", type=_FILE, help="Save the new cases and Slurm's results here, as NAME.json.xz.")
@click.option("--record-only", is_flag=True, help="Do not compare the new cases.")
@click.option("--clusters", default=3, show_default=True, help="The number of real clusters at a time.")
@click.option("--kind", "kinds", multiple=True, type=click.Choice(list(KINDS)), help="Use only this kind.")
@click.option("--field", metavar="REGEX", help="List every case in which a matching field differs.")
@click.option("-v", "--verbose", is_flag=True, help="List every case that differs.")
def main(recordings, prefix, release, seed, count, save, record_only, clusters, kinds, field, verbose):
    """Compare the simulation with saved RECORDINGS, or with new cases on a real Slurm.

    The exit status is 1 if a command gets a different verdict and no finding warns of it.
    """
    if not (recordings or prefix):
        raise click.UsageError("Give --prefix or a recording.")
    kinds, loaded = kinds or tuple(KINDS), list(map(Recording.load, recordings))
    if prefix:
        slurm = RealSlurm.at(prefix)
        with ThreadPoolExecutor(clusters) as pool:
            batches = list(pool.map(partial(record, slurm), generate(seed, count, kinds)))
        loaded.append(Recording(slurm.version, slurm.installation.lua, batches))
        if save:
            loaded[-1].save(save)
    if record_only:
        return
    with SupervisedRunner() as runner:
        results = [
            result
            for recording in loaded
            for batch in recording.batches
            if batch.cases[0].kind in kinds
            for result in compare(runner, recording, batch, release)
        ]
    listed = [
        result
        for result in results
        if result.silent or any(verbose or (field and re.search(field, key)) for key in result.differences)
    ]
    for slurm_conf, group in groupby(listed, lambda result: result.slurm_conf):
        print("\nWith this slurm.conf:", *slurm_conf.splitlines(), sep="\n    ")
        for result in group:
            _print_case(result)
    _print_fields(results)
    _print_totals(results)
    sys.exit(any(result.silent for result in results))


def _print_case(result):
    verdict = " SILENT DIFFERENCE IN VERDICT" if result.silent else ""
    print(f"{result.case.name}{verdict}")
    for line in result.case.describe():
        print(f"    {line}")
    for key, (real, simulated) in result.differences.items():
        print(f"      {key}: Slurm {real!r:.400}, workbench {simulated!r:.400}")
    for finding in dict.fromkeys(result.findings):
        print(f"      finding: {finding}")


def _print_fields(results):
    by_field = defaultdict(list)
    for result in results:
        for key, pair in result.differences.items():
            by_field[re.sub(r"^([a-z]+)\d+", r"\1", key)].append((result.case.name, *pair))
    print("\nDifferences by field, each with one example:" if by_field else "No value differs.")
    for key, examples in sorted(by_field.items(), key=lambda item: -len(item[1])):
        name, real, simulated = examples[0]
        print(f"{len(examples):5} {key}  ({name}: Slurm {real!r:.60}, workbench {simulated!r:.60})")


def _print_totals(results):
    totals = Counter(result.case.kind for result in results)
    agreeing = Counter(result.case.kind for result in results if not result.differences)
    print()
    for kind, total in totals.items():
        print(f"{kind}: {agreeing[kind]} of {total}")
    print(f"{agreeing.total()} of {len(results)} cases agree in every value.")
    print(f"Cases with any not-modelled finding: {sum(bool(result.findings) for result in results)}")
    print(f"Cases with a warning about the verdict: {sum(result.verdict_in_doubt for result in results)}")
    print(f"Differences in verdict: {sum(result.wrong_verdict for result in results)}")
    print(f"Silent differences in verdict: {sum(result.silent for result in results)}")


if __name__ == "__main__":
    try:
        main()
    except BadInput as error:
        sys.exit(str(error))
