"""The simulation agrees with a recorded sample of generated commands, and the generator is reproducible."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.commands.terminal import Terminal
from tests.differential.cases import SCENARIO, Case
from tests.differential.comparison import CaseResult, Recording, compare
from tests.differential.field_writes import writable_fields
from tests.differential.generator import KINDS, generate
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.project.scenario.scenario import read_scenario

FOLDER = Path(__file__).parent
SAMPLE = Recording.load(FOLDER / "sample.json.xz")


def results_of(batch):
    with SupervisedRunner() as runner:
        return list(compare(runner, SAMPLE, batch))


@pytest.mark.parametrize("batch", SAMPLE.batches, ids=lambda batch: batch.cases[0].name)
def test_only_the_known_cases_differ(batch):
    known = re.findall(r"(?m)^[\w-]+", (FOLDER / "known_differences.txt").read_text())
    differing = {
        result.case.name: (result.case.describe(), result.differences)
        for result in results_of(batch)
        if result.differences
    }
    assert differing.keys() == {case.name for case in batch.cases if case.name in known}, differing


def test_a_changed_verdict_is_found():
    batch = next(batch for batch in SAMPLE.batches if batch.cases[0].kind == "option-write")
    agreeing = next(result for result in results_of(batch) if not (result.differences or result.findings))
    outcomes, (position,) = list(batch.real.steps), agreeing.case.steps
    outcomes[position] = replace(outcomes[position], status=int(not outcomes[position].status))
    results = results_of(replace(batch, real=replace(batch.real, steps=outcomes)))
    assert agreeing.case.name in [result.case.name for result in results if result.silent]


@pytest.mark.parametrize(
    ("options", "is_warning"), [("--mail-type=END", False), ("--ntasks-per-socket=2", True), ("-M x", True)]
)
def test_only_a_finding_about_the_verdict_excuses_a_wrong_one(options, is_warning):
    terminal = Terminal()
    terminal(f"sbatch {options} job.sh")
    findings = [problem.message for problem in terminal.problems]
    assert findings
    assert CaseResult(Case("sbatch", []), "", {"exit": ("1", "0")}, findings).silent != is_warning


def test_each_batch_of_submissions_has_its_own_configuration():
    texts = [batch.files["slurm.conf"] for batch in generate(5, 200, ["record"])]
    assert len(set(texts)) == len(texts) == 10


def test_a_seed_always_gives_the_same_valid_cases_of_every_kind():
    batches = list(generate(5, 600))
    assert batches == list(generate(5, 600))
    assert batches[0].cases[0].commands != next(generate(6, 600)).cases[0].commands
    assert {batch.cases[0].kind for batch in batches} == set(KINDS)
    assert all(read_scenario(SCENARIO, batch.files[SCENARIO].encode()).steps for batch in batches)
    written = re.findall(r"WRITE=(\w+)=", "".join(batch.files[SCENARIO] for batch in batches))
    assert {field.name for field in writable_fields()} <= set(written)
