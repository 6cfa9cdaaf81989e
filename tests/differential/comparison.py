"""Records batches on a real Slurm, and compares the recordings with the simulation."""

import lzma
import re
import sys
from typing import NamedTuple

import msgspec
from msgspec import Struct

from tests.differential.cases import SCENARIO, Batch, Case, build_batch
from tests.differential.observations import observe
from workbench.engine.loading.plan import RunPlan
from workbench.slurm.releases import parse_release
from workbench.trace.model import LuaVersion, Setup
from workbench.verify.players import play_simulated
from workbench.verify.transcript import LogEntry

_MAX_WAIT_S = 45
_MAX_CRASHES = 5  # For one batch.
_VERDICT_WARNING = re.compile("Slurm may (accept|reject)|acceptance may be wrong")


class Recording(Struct):
    """Everything that a comparison needs, so that it still works after the generator has changed."""

    version: str  # Slurm's version.
    lua: LuaVersion
    batches: list[Batch]

    def save(self, path):
        path.write_bytes(lzma.compress(msgspec.json.encode(self)))

    @classmethod
    def load(cls, path):
        return msgspec.json.decode(lzma.decompress(path.read_bytes()), type=cls)


class CaseResult(NamedTuple):
    case: Case
    slurm_conf: str
    differences: dict[str, tuple[str | None, str | None]]  # Slurm's and the simulation's value of each field.
    findings: list[str]  # The `not-modelled` findings of its commands.

    @property
    def wrong_verdict(self):
        """Whether a command succeeded on only one of the clusters."""
        return any(key.rpartition(":")[2] == "exit" and "0" in pair for key, pair in self.differences.items())

    @property
    def verdict_in_doubt(self):
        """Whether a finding says that Slurm's verdict may be different."""
        return any(map(_VERDICT_WARNING.search, self.findings))

    @property
    def silent(self):
        return self.wrong_verdict and not self.verdict_in_doubt


def _plan(batch, lua, release):
    files = {name: text.encode() for name, text in batch.files.items()}
    return RunPlan(Setup("differential", files, SCENARIO, lua=lua, slurm=release, slurm_chosen=True))


def record(slurm, batch):
    """Return the batch with Slurm's results. A case that crashes slurmctld is reported and left out."""
    for _ in range(_MAX_CRASHES):
        plan = _plan(batch, slurm.installation.lua, parse_release(slurm.version).name)
        real = slurm.play(plan, _MAX_WAIT_S, stop_if_controller_dies=True)
        if real.start_error:
            sys.exit(f"slurmctld did not start:\n{real.start_error}")
        if not real.steps[-1].controller_died:
            real.log = [LogEntry(0, entry.text if "@@" in entry.text else "") for entry in real.log]
            return msgspec.structs.replace(batch, real=real)
        started = {step: case for case in batch.cases for step in case.steps if step < len(real.steps)}
        if not started:
            break
        culprit = started[max(started)]
        print("slurmctld crashed at or before this case:", *culprit.describe(), sep="\n    ", file=sys.stderr)
        batch = build_batch([case for case in batch.cases if case is not culprit], batch.files["slurm.conf"])
    sys.exit("slurmctld keeps crashing. Check whether this release can run the scripts in the project.")


def compare(runner, recording, batch, release=None):
    """Yield the result of each case of a batch. By default, the recorded release is simulated."""
    release = release or parse_release(recording.version).name
    simulated, _ = play_simulated(runner, _plan(batch, recording.lua, release))
    for case, real, ours in zip(
        batch.cases, observe(batch, batch.real), observe(batch, simulated), strict=True
    ):
        keys = sorted(key for key in real.keys() | ours.keys() if real.get(key) != ours.get(key))
        # If a hook or a job exists on only one side, that is one difference and not one for each field.
        missing = {key.partition(".")[0] for key in keys} - (_groups(real) & _groups(ours))
        differences = {
            key: (real.get(key), ours.get(key)) for key in keys if key.partition(".")[0] not in missing
        }
        for group in sorted(missing):
            differences[group] = ("present", None) if group in _groups(real) else (None, "present")
        findings = [message for step in case.steps for message in simulated.steps[step].not_modelled]
        yield CaseResult(case, batch.files["slurm.conf"], differences, findings)


def _groups(values):
    return {key.partition(".")[0] for key in values}
