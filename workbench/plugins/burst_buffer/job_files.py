"""The per-job files whose paths are passed to burst buffer hooks."""

from contextlib import suppress

from workbench.cluster.model.job import Job
from workbench.cluster.slurmctld.controller import Controller
from workbench.host.text import decode, encode
from workbench.plugins.burst_buffer import hooks
from workbench.plugins.burst_buffer.directives import expand_patterns
from workbench.project.settings import CONTROLLER_HOST
from workbench.slurm.declarations import Hook

_HOOKS_WITH_EXPANDED_SCRIPT = (
    hooks.SETUP,
    hooks.DATA_IN,
    hooks.TEST_DATA_IN,
    hooks.POST_RUN,
    hooks.DATA_OUT,
    hooks.TEST_DATA_OUT,
)


class JobFiles:
    """Writes and reads a job's script copy and path file under `StateSaveLocation`."""

    def __init__(self, controller: Controller) -> None:
        self._files = controller.machines.files(CONTROLLER_HOST, controller.process.user)
        self._release = controller.release
        self._root = controller.conf.get("StateSaveLocation", "/var/spool").rstrip("/")

    def _path(self, job: Job, name: str) -> str:
        return f"{self._root}/hash.{job.id % 10}/job.{job.id}/{name}"

    def script_for(self, job: Job, hook: Hook) -> str:
        directives = job.request.burst_buffer or ""
        if "%" in directives and hook in _HOOKS_WITH_EXPANDED_SCRIPT:
            path, text = (
                self._path(job, "burst_buffer_script"),
                expand_patterns(job, self._release),
            )
        else:
            path, text = self._path(job, "script"), job.request.script or f"#!/bin/bash\n{directives}"
        if not self._files.find(path):
            self._write(path, text)
        return path

    def create_path_file(self, job: Job) -> str:
        path = self._path(job, "path")
        self._write(path, "")
        return path

    def variables(self, job: Job) -> dict[str, str]:
        """Return the environment variables that slurm_bb_paths wrote to the path file."""
        try:
            lines = decode(self._files.read(self._path(job, "path"))).split("\n")
        except OSError:
            return {}
        return {
            name: value for name, separator, value in (line.partition("=") for line in lines) if separator
        }

    def _write(self, path: str, text: str) -> None:
        # The write fails if the script put something else there. As on a cluster, the file is then missing.
        with suppress(OSError):
            self._files.write(path, encode(text))
