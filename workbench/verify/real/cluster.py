"""Performs a scenario's steps on the real cluster. This runs inside the namespaces."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import msgspec

from workbench.engine.scenario.backend import perform_step
from workbench.project.scenario import scenario as steps
from workbench.project.settings import PROJECT_ROOT
from workbench.verify.installation import SlurmInstallation
from workbench.verify.real.daemons import START_TIMEOUT_S, Daemons, wait_for
from workbench.verify.real.protocol import RUNTIME_FOLDER, ClusterFailure, ClusterRequest
from workbench.verify.transcript import ClusterTranscript, JobStateEntry, StepOutcome

# After the last step, the cluster is observed until it is idle, but within these limits.
_MIN_FINAL_WAIT_S, _MAX_FINAL_WAIT_S = 2, 12
_POLL_S = 0.3
_ACCOUNTING_DELAY_S = 2  # slurmdbd sends changes to slurmctld after sacctmgr has exited.
_IDLE_POLLS = 4  # The cluster counts as idle if no job was active in this many successive polls.
_MAX_OUTPUT_BYTES = 1 << 23
_ACTIVE_STATES = ("RUNNING", "COMPLETING", "CONFIGURING", "STAGE_OUT", "REQUEUED", "SIGNALING")
_ABOUT_TO_START = re.compile("None|Priority|BeginTime|BurstBufferStageIn|Prolog|Cleaning")


class RealCluster:
    """The `Backend` that acts on real Slurm daemons."""

    def __init__(self, request: ClusterRequest, installation: SlurmInstallation) -> None:
        self._request = request
        self._daemons = Daemons(installation, request.users["root"].environment)
        self._nodes = request.nodes
        self._replacements = iter(request.replacements)
        self._background: list[Thread] = []
        self._outcome = StepOutcome()  # The outcome of the current step.

    def play(self, scenario: steps.Scenario) -> ClusterTranscript:
        transcript, logs = ClusterTranscript(start=time.time()), self._daemons.logs
        self._start()
        if not self._daemons.controller_running:
            transcript.start_error = self._daemons.last_errors("slurmctld") or "It exited without a message."
        for step in scenario.steps:
            self._outcome = outcome = StepOutcome(time.time(), log_start=len(logs.read()))
            was_running = self._daemons.controller_running
            if isinstance(step, steps.ActionStep):
                perform_step(self, step)
            outcome.end, outcome.log_end = time.time(), len(logs.read())
            outcome.controller_died = was_running and not self._daemons.controller_running
            transcript.steps.append(outcome)
            if outcome.controller_died and self._request.stop_if_controller_dies:
                break
        transcript.last_step_end = time.time()
        time.sleep(_MIN_FINAL_WAIT_S)
        self._wait_until_idle(_MAX_FINAL_WAIT_S - _MIN_FINAL_WAIT_S)
        transcript.jobs = [JobStateEntry(time.time(), job, state) for job, state, _ in self._jobs()]
        transcript.controller_running = self._daemons.controller_running
        transcript.log, transcript.end = logs.read(), time.time()
        return transcript

    def _start(self) -> None:
        self._daemons.start_munge()
        if accounting := self._request.accounting:
            self._daemons.start_database()
            self._daemons.start_slurmdbd(lambda: self._query("sacctmgr", "-n", "show", "qos"))
            self._change_database(accounting.before_controller)
        self.restart_controller(crash=False)
        if accounting and accounting.after_controller and self._daemons.controller_running:
            self._change_database(accounting.after_controller)
            time.sleep(_ACCOUNTING_DELAY_S)

    def _change_database(self, commands: list[list[str]]) -> None:
        for arguments in commands:
            outcome = StepOutcome()
            self._run(["sacctmgr", "-i", *arguments], "root", outcome, START_TIMEOUT_S)
            if outcome.status != 0:
                output = (outcome.stderr or outcome.stdout).strip()
                raise ClusterFailure(f"`sacctmgr {shlex.join(arguments)}` failed:\n{output}")

    def _query(self, program: str, *arguments: str) -> str:
        """Run one of Slurm's commands as root, and return its output."""
        outcome = StepOutcome()
        self._run([program, *arguments], "root", outcome, START_TIMEOUT_S)
        return outcome.stdout

    def _run(self, words: list[str], user_name: str, outcome: StepOutcome, timeout_s: float | None) -> None:
        """Run a command as the simulation does: Slurm's commands without stubs, and others in a shell."""
        user, program = self._request.users[user_name], self._request.commands.get(words[0])
        with (
            tempfile.TemporaryFile("a+b", dir=RUNTIME_FOLDER) as stdout,
            tempfile.TemporaryFile("a+b", dir=RUNTIME_FOLDER) as stderr,
        ):
            for file in (stdout, stderr):
                os.fchown(file.fileno(), user.uid, user.gid)  # The command may open /dev/stdout.
            try:
                process = subprocess.Popen(
                    words if program else ["sh", "-c", shlex.join(words)],
                    executable=program or "/bin/sh",
                    cwd=PROJECT_ROOT,
                    env=user.environment,
                    user=user.uid,
                    group=user.gid,
                    extra_groups=user.groups,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                outcome.status = 127 if isinstance(error, FileNotFoundError) else 126
                outcome.stderr = f"{words[0]}: {error.strerror}\n"
                return
            status = None
            try:
                status = process.wait(timeout_s)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            outcome.stdout, outcome.stderr = (
                os.pread(file.fileno(), _MAX_OUTPUT_BYTES, 0).decode(errors="backslashreplace")
                for file in (stdout, stderr)
            )
            outcome.status = status if status is None or status >= 0 else 128 - status

    def run_command(self, step: steps.CommandStep) -> None:
        arguments = (shlex.split(step.run), step.user, self._outcome)
        if step.background:
            self._background.append(thread := Thread(target=self._run, args=(*arguments, None), daemon=True))
            thread.start()
            thread.join(_POLL_S)  # As in the simulation, it sends its request before the next command does.
        else:
            self._run(*arguments, self._request.max_wait)

    def sleep(self, step: steps.SleepStep) -> None:
        time.sleep(step.sleep)

    def _jobs(self) -> list[tuple[int, str, str]]:
        """Return the id, state and reason of every job that slurmctld knows."""
        if not self._daemons.controller_running:
            return []
        output = self._query("squeue", "--noheader", "--all", "--array", "--states=all", "--format=%A %T %r")
        return [(int(row[1]), row[2], row[3]) for row in re.finditer(r"(?m)^(\d+) (\S+) (.*)", output)]

    def _reason_name(self, job: int, shown: str) -> str:
        """Return the name of a job's reason. squeue shows a description instead, if the job has one."""
        with suppress(msgspec.DecodeError, LookupError):  # Older releases have no JSON output.
            jobs = msgspec.json.decode(self._query("scontrol", "--json", "show", "job", str(job)))["jobs"]
            return str(next((entry for entry in jobs if entry["job_id"] == job), jobs[0])["state_reason"])
        return shown

    def wait_for_job(self, step: steps.UntilStep) -> None:
        condition, outcome = step.until, self._outcome

        def reached() -> bool:
            jobs = {job: (state, reason) for job, state, reason in self._jobs()}
            outcome.job_state, outcome.job_reason = jobs.get(condition.job, ("", ""))
            if outcome.job_state == condition.state and condition.reason not in (None, outcome.job_reason):
                outcome.job_reason = self._reason_name(condition.job, outcome.job_reason)
            return outcome.job_state == condition.state and condition.reason in (None, outcome.job_reason)

        outcome.met = wait_for(reached, min(condition.within, self._request.max_wait), _POLL_S)
        if not outcome.met:
            state = f"job {condition.job} is {outcome.job_state} ({outcome.job_reason})"
            outcome.found = state if outcome.job_state else "there is no such job"

    def _is_idle(self) -> bool:
        return not any(thread.is_alive() for thread in self._background) and not any(
            state in _ACTIVE_STATES or (state == "PENDING" and _ABOUT_TO_START.match(reason))
            for _, state, reason in self._jobs()
        )

    def wait_until_idle(self, step: steps.UntilIdleStep) -> None:
        if not self._wait_until_idle(self._request.max_wait):
            self._outcome.met, self._outcome.found = False, "it stays busy"

    def _wait_until_idle(self, timeout_s: float) -> bool:
        polls = 0

        def stays_idle() -> bool:
            nonlocal polls
            polls = polls + 1 if self._is_idle() else 0
            return polls >= _IDLE_POLLS

        return wait_for(stays_idle, timeout_s, _POLL_S)

    def restart_controller(self, *, crash: bool) -> None:
        if self._daemons.controller_running:
            self._daemons.stop_controller(crash=crash)
        self._daemons.start_controller()
        if self._daemons.controller_running:
            self._query("scontrol", "ping")
        if self._daemons.controller_running:
            self._start_new_nodes()

    def _start_new_nodes(self) -> None:
        waiting = {name for name in self._nodes if name not in self._daemons.nodes}
        for name in sorted(waiting):
            self._daemons.start_node(name)

        def registered() -> bool:
            for name in waiting:
                if self._daemons.nodes[name].poll() is not None:
                    errors = self._daemons.last_errors(f"slurmd-{name}")
                    raise ClusterFailure(f"The slurmd of node {name} did not start:\n{errors}")
            for line in self._query("scontrol", "--oneliner", "show", "node").splitlines():
                if "SlurmdStartTime=None" not in line and "NOT_RESPONDING" not in line:
                    waiting.discard(line.partition(" ")[0].removeprefix("NodeName="))
            return not waiting or not self._daemons.controller_running

        if waiting and not wait_for(registered, START_TIMEOUT_S, _POLL_S):
            raise ClusterFailure(f"These nodes did not register: {', '.join(sorted(waiting))}.")

    def copy_file(self, step: steps.CopyStep) -> None:
        replacement, target = next(self._replacements), Path(PROJECT_ROOT, step.copy.target)
        new = Path(RUNTIME_FOLDER, "copy")
        new.write_bytes(replacement.content)
        new.chmod(0o755 if replacement.content.startswith(b"#!") else 0o644)
        modified = time.time()
        with suppress(FileNotFoundError):
            old = target.stat()
            modified = max(modified, old.st_mtime + 1)  # Slurm compares whole seconds.
            os.chown(new, old.st_uid, old.st_gid)
            new.chmod(old.st_mode)
        os.utime(new, (modified, modified))
        target.parent.mkdir(parents=True, exist_ok=True)
        new.replace(target)
        self._nodes = replacement.nodes

    def fail_node(self, step: steps.FailNodeStep) -> None:
        """Kill the node, and set it down at once instead of waiting for SlurmdTimeout."""
        if step.fail_node not in self._daemons.nodes:
            raise ClusterFailure(f"It has no node `{step.fail_node}`.")
        self._daemons.power_off_node(step.fail_node)
        self._query("scontrol", "update", f"NodeName={step.fail_node}", "State=DOWN", "Reason=Not responding")
