"""Play a project that a test spells out."""

from msgspec import structs

from workbench.engine.loading.plan import RunPlan
from workbench.engine.simulation import simulate
from workbench.project.scenario.file_names import SCENARIO_SUFFIX
from workbench.trace.events import ExpectationChecked, Logged, RunEnded
from workbench.trace.model import Setup


def make_setup(files, scenario=None, seed=None, lua=None):
    """`files` maps names to text or bytes. By default the scenario is the first of them."""
    files = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    setup = Setup(
        "project", files, scenario or next(name for name in files if name.endswith(SCENARIO_SUFFIX))
    )
    own = RunPlan(setup).scenario
    return structs.replace(setup, seed=own.seed or 0 if seed is None else seed, lua=lua or own.lua or "5.4")


def simulate_project(files, scenario=None, seed=None, lua=None, **options):
    """The options are those of `play`: journal, coverage, settle and expectations."""
    return simulate(make_setup(files, scenario, seed, lua), **options)


def events_of(trace, kind):
    return [event for event in trace.events if isinstance(event, kind)]


def log_of(trace):
    return [event.text for event in events_of(trace, Logged) if not event.muted]


def failures(trace):
    """The failed expectations and passed limits, in words; none if the scenario passed."""
    failed = [it for it in events_of(trace, ExpectationChecked) if not it.ok]
    limits = [it.detail for it in events_of(trace, RunEnded) if it.reason == "limit"]
    return [f"{it.file}:{it.line}: expected {it.expected}; got {it.actual}" for it in failed] + limits
