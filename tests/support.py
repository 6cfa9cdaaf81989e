"""Helpers for tests that define a project inline and run it."""

from msgspec import structs

from workbench.engine.loading.plan import RunPlan
from workbench.engine.simulation import simulate
from workbench.project.scenario.file_names import SCENARIO_SUFFIX
from workbench.trace.events import ExpectationChecked, Logged, RunEnded
from workbench.trace.model import Setup


def make_setup(files, scenario=None, seed=None, lua=None, slurm=None):
    """Build a `Setup`. `files` maps names to text or bytes. By default the first scenario is used."""
    files = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    setup = Setup(
        "project", files, scenario or next(name for name in files if name.endswith(SCENARIO_SUFFIX))
    )
    parsed = RunPlan(setup).scenario
    seed = (parsed.seed or 0) if seed is None else seed
    slurm = slurm or parsed.slurm
    return structs.replace(
        setup, seed=seed, lua=lua or parsed.lua or "5.4", slurm=slurm or setup.slurm, slurm_chosen=bool(slurm)
    )


def simulate_project(files, scenario=None, seed=None, lua=None, slurm=None, **options):
    """Run a project. The options are those of `simulate`: journal, coverage, settle and expectations."""
    return simulate(make_setup(files, scenario, seed, lua, slurm), **options)


def events_of(trace, kind):
    return [event for event in trace.events if isinstance(event, kind)]


def log_of(trace):
    return [event.text for event in events_of(trace, Logged) if not event.muted]


def failures(trace):
    """Describe the failed expectations and exceeded limits. The list is empty if the scenario passed."""
    failed = [event for event in events_of(trace, ExpectationChecked) if not event.ok]
    limits = [event.detail for event in events_of(trace, RunEnded) if event.reason == "limit"]
    return [
        f"{event.file}:{event.line}: expected {event.expected}; got {event.actual}" for event in failed
    ] + limits
