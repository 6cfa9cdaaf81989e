"""Compares the scripts on all imported jobs, in child processes with limits on CPU time and memory."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from workbench.engine.loading.loader import open_path
from workbench.engine.loading.plan import RunPlan
from workbench.engine.loading.unrendered_scripts import check_is_rendered
from workbench.engine.supervised.heartbeat import ENGINE_CPU_LIMIT_S, internal_error_problem
from workbench.impact.comparison import ScriptComparison
from workbench.impact.job_file import SITE_SCENARIO, SUBMIT_SCRIPT, ImportedRequest, JobFile
from workbench.impact.report import ImpactReport
from workbench.impact.results import JobImpact
from workbench.impact.script_doubts import doubt_about_kept_state
from workbench.impact.simulated_site import SimulatedSite
from workbench.project.folder import missing_path_error, read_file
from workbench.trace.model import LuaVersion
from workbench.util.problems import BadInput, Problem
from workbench.worker.framing import Channel, wait_for_input
from workbench.worker.process import EXIT_CPU_LIMIT, EXIT_OUT_OF_MEMORY, set_cpu_limit
from workbench.worker.supervisor import Supervisor

_BATCH_SIZE = 100
_CPU_LIMITS_PER_REQUEST = 3  # A request is run several times, and may reach the limit on Lua lines.


class _Compared(Struct, tag=True):
    """A child's result for one request."""

    jobs: list[JobImpact]
    kept_state: list[str]  # The variables, tables or files that the scripts have kept between requests.


class _Failed(Struct, tag=True):
    """A child cannot continue."""

    problem: Problem


class ImpactRun:
    """The comparison of a project's script with a new one. Raises BadInput if either cannot be read."""

    def __init__(
        self, project: Path, script: Path, slurm: str | None = None, lua: LuaVersion | None = None
    ) -> None:
        for path in (project, script):
            if not path.exists():
                raise missing_path_error(path)
        self._job_file = JobFile(project)
        self._scripts = project / SUBMIT_SCRIPT, script
        self.old = open_path(project, SITE_SCENARIO, lua=lua, slurm=slurm)
        source = read_file(script)
        check_is_rendered(str(script), self.old.files | {str(script): source})
        self.new = replace(self.old, files=self.old.files | {SUBMIT_SCRIPT: source})
        self.total = self._job_file.header.requests
        if not self.total:
            fix = "Import the site again, with the output of `sacct -P` or `sacct --json`."
            raise BadInput("The project has no imported jobs.", str(project), fix=fix)

    def run(self, processes: int, on_progress: Callable[[int], object] = lambda done: None) -> ImpactReport:
        requests, jobs, done = iter(self._job_file), list[JobImpact](), 0
        shared: dict[Any, Any] = {}
        kept_state: set[str] = set()
        with ExitStack() as stack:
            workers = []
            for _ in range(min(processes, -(-self.total // _BATCH_SIZE))):
                supervisor = Supervisor[_Compared | _Failed](
                    report_type=_Compared | _Failed, request_type=ImportedRequest
                )
                stack.enter_context(supervisor).start(self._serve)
                workers.append(_Worker(supervisor))
            while busy := [worker for worker in workers if worker.refill(requests)]:
                ready = wait_for_input([worker.supervisor.channel for worker in busy])
                for worker in busy:
                    for compared in worker.read() if worker.supervisor.channel in ready else ():
                        jobs += (_with_shared_values(job, shared) for job in compared.jobs)
                        kept_state.update(compared.kept_state)
                        done += 1
                on_progress(done)
        # On the site, any job may have come after one that changed the state, so this applies to all jobs.
        doubts = [doubt_about_kept_state(name) for name in sorted(kept_state)]
        for index, job in enumerate(jobs if doubts else ()):
            all_doubts = tuple(dict.fromkeys([*job.doubts, *doubts]))
            jobs[index] = _with_shared_values(replace(job, doubts=all_doubts), shared)
        return ImpactReport(jobs)

    def _serve(self, channel: Channel[ImportedRequest]) -> None:
        """Compare the requests that the parent sends. This runs in a child process."""
        try:
            set_cpu_limit(ENGINE_CPU_LIMIT_S)
            header = self._job_file.header
            old = SimulatedSite(self.old, str(self._scripts[0]), header.has_groups)
            new = SimulatedSite(self.new, str(self._scripts[1]), header.has_groups)
            comparison = ScriptComparison(old, new, header)
            limit_s = _CPU_LIMITS_PER_REQUEST * RunPlan(self.old).scenario.machine.limits.real_seconds
            for request in channel:
                set_cpu_limit(limit_s)
                jobs = comparison.compare(request)
                channel.send(_Compared(jobs, [site.kept_state for site in (old, new) if site.kept_state]))
        except BadInput as error:
            channel.send(_Failed(error.problem))
        except (MemoryError, EOFError, BrokenPipeError):
            raise
        except Exception as error:
            channel.send(_Failed(internal_error_problem(error)))


class _Worker:
    """A child process, and the requests that it has yet to answer."""

    def __init__(self, supervisor: Supervisor[_Compared | _Failed]) -> None:
        self.supervisor = supervisor
        self._pending: deque[int] = deque()  # Their job ids.

    def refill(self, requests: Iterator[ImportedRequest]) -> bool:
        """Send more requests if few are left, and return whether the child has any."""
        for request in islice(requests, _BATCH_SIZE) if len(self._pending) < _BATCH_SIZE // 2 else ():
            self._pending.append(request.jobs[0].job_id)
            self.supervisor.channel.send(request)
        return bool(self._pending)

    def read(self) -> Iterator[_Compared]:
        try:
            messages = self.supervisor.channel.read()
        except EOFError:
            causes = {EXIT_CPU_LIMIT: "used too much CPU time", EXIT_OUT_OF_MEMORY: "used too much memory"}
            cause = causes.get(self.supervisor.stop(), "crashed the simulation")
            fix = "Run the scripts with `slurm-workbench run` and a similar job to find the line."
            raise BadInput(f"A script {cause} at job {self._pending[0]}.", fix=fix) from None
        for message in messages:
            if isinstance(message, _Failed):
                problem = message.problem
                raise BadInput(problem.message, problem.file, problem.line, problem.fix)
            self._pending.popleft()
            yield message


def _with_shared_values(job: JobImpact, shared: dict[Any, Any]) -> JobImpact:
    """Keep one copy of the values that many jobs have, to save memory."""
    names = ("user", "before", "after", "changes", "doubts")
    return replace(job, **{name: shared.setdefault(value := getattr(job, name), value) for name in names})
