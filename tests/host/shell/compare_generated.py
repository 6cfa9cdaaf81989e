"""Compares generated command lines and batch scripts with the installed dash, bash and coreutils.

Usage: python -m tests.host.shell.compare_generated {line,script} SEED COUNT

The real commands run under bubblewrap, with no network, and can write only to a temporary folder.
"""

import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from tests.host.harness import HostHarness
from tests.host.shell.generated_lines import CREATE_FILES, generate
from tests.host.shell.test_job_shell import FakeTask
from workbench.host.jail.bubblewrap import NOBODY, as_jail_owner
from workbench.host.jail.status import jail_status
from workbench.host.limits import HostLimitExceeded
from workbench.host.shell.job_shell import JobShell
from workbench.host.shell.tools.options import parse_duration_us
from workbench.sim import SECOND

# In a batch script, these record their arguments. The first argument of srun is its exit status.
_JOB_PROGRAMS = {
    "srun": '(IFS="|"; printf "%s|%s\\0" "$X" "$*") >>/tmp/steps; exit $1',
    "sleep": (  # timeout accepts the same durations as sleep.
        'for time in "${@:-}"; do /usr/bin/timeout -- "$time" /bin/true; [ $? = 125 ] && exit 1; done; '
        'printf "%s\\n" "$@" >>/tmp/sleeps'
    ),
}


class Case(NamedTuple):
    text: str
    sh: str = "dash"
    user: str = "root"
    has_jail: bool = True
    stdin: bytes = b""


def _run_real(case, host, folder, prepare=""):
    """Run a case in the folder's `work`, with the users and variables of the simulated host."""
    process = host.process(user=case.user)
    for name in ("passwd", "group"):
        Path(folder, name).write_bytes(host.machines.files("n1").read(f"/etc/{name}"))
    Path(folder, "tmp").mkdir()
    Path(folder, "bin").mkdir()
    for name, code in _JOB_PROGRAMS.items() if prepare else ():
        Path(folder, "bin", name).write_text(f"#!/bin/sh\n{code}\n")
        Path(folder, "bin", name).chmod(0o755)
    # The sandbox shares the computer's device files, so root must not run it: `chmod` could change them.
    owner = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    for path in (folder, f"{folder}/tmp") if owner else ():
        os.chown(path, NOBODY, NOBODY)
    uid = str(process.user.uid)
    sandbox = f"""
        {shutil.which("bwrap")} --unshare-all --die-with-parent --hostname n1 --uid {uid} --gid {uid}
        --cap-{"add" if uid == "0" else "drop"} ALL --ro-bind / / --dev /dev --proc /proc
        --bind {folder}/tmp /tmp --ro-bind {folder}/bin /usr/local/bin --chdir /tmp
        --ro-bind {folder}/passwd /etc/passwd --ro-bind {folder}/group /etc/group
        --ro-bind {shutil.which(case.sh)} {os.path.realpath("/bin/sh")}
    """.split()
    settings = [f"{name}={value}" for name, value in host.machines.environment(process).items()]
    start = f'{CREATE_FILES}; exec env -i "$@"'
    with as_jail_owner():  # The commands must own their pipes, or they cannot open /dev/stdout.
        return subprocess.run(
            [*sandbox, "/bin/sh", "-c", start, "sh", *settings, "sh", "-c", case.text],
            input=case.stdin,
            capture_output=True,
            umask=0o022,
            timeout=10,
            **owner,
        )


def _real_files(folder, prefix="/tmp"):
    for path in Path(folder).iterdir():
        name, mode = f"{prefix}/{path.name}", path.lstat().st_mode
        if stat.S_ISLNK(mode):
            yield name, (0o777, os.fsencode(os.readlink(path)))
            continue
        path.chmod(0o700)
        yield name, (stat.S_IMODE(mode), path.read_bytes() if stat.S_ISREG(mode) else None)
        if stat.S_ISDIR(mode):
            yield from _real_files(path, name)


def _host(case):
    return HostHarness(
        f"machine: {{sh: {case.sh}, shell: {str(case.has_jail).lower()}, environment: {{HOME: /tmp/home}}}}"
    )


def real_line(case):
    with tempfile.TemporaryDirectory() as folder:
        try:
            real = _run_real(case, _host(case), folder)
        except subprocess.TimeoutExpired:
            return {"status": "endless"}
        status = real.returncode
        return {
            "status": status,
            "stdout": real.stdout,
            "stderr": real.stderr,
            **dict(_real_files(f"{folder}/tmp")),
        }


def simulated_line(case):
    """Return the result of a command line, and whether a finding says that it may be wrong."""
    host = _host(case)
    host.output_of(CREATE_FILES, user=case.user)
    process = replace(host.process(user=case.user), cwd="/tmp/work")
    try:
        result = host.on_thread(lambda: host.shell.run(process, case.text, case.stdin))
    except HostLimitExceeded:  # The line copies its own output, and a run would end with a finding.
        result = None
    if result is None:  # The line may also wait for a lock that it holds itself.
        return None, False
    files = {
        path: (node.mode, None if node.kind == "folder" else bytes(node.content))
        for path, node in host.machines.files("n1").stat("/tmp").walk("/tmp")
        if path != "/tmp"
    }
    outcome = {"status": result.status, "stdout": result.stdout, "stderr": result.stderr, **files}
    return outcome, any(problem.rule == "not-modelled" for problem in host.problems)


def real_script(case):
    with tempfile.TemporaryDirectory() as folder:
        status = _run_real(case, _host(case), folder, prepare=True).returncode
        steps, sleeps = (Path(folder, "tmp", name) for name in ("steps", "sleeps"))
        durations = map(parse_duration_us, sleeps.read_text().split() if sleeps.exists() else ())
        return {
            "status": status,
            "steps": steps.read_text().split("\0")[:-1] if steps.exists() else [],
            "seconds": round(sum(duration or 0 for duration in durations) / SECOND, 3),
        }


def simulated_script(case):
    task, host = FakeTask(), _host(case)
    task.sh_is_bash = case.sh == "bash"
    env = host.machines.environment(host.process()) | {"PWD": "/tmp/work"}
    status = JobShell.start(task, env).run_script(case.text, "sh")
    return {"status": status, "steps": task.steps, "seconds": round(task.seconds, 3)}, bool(task.findings)


def _sorted_variables(outcome):
    """Sort the variables that `env` has listed, because their order is not specified."""

    def sort(value):
        if isinstance(value, tuple):
            return tuple(map(sort, value))
        if isinstance(value, bytes):
            return re.sub(
                rb"(?:[A-Z]+=.*\n){2,}", lambda found: b"".join(sorted(found[0].splitlines(True))), value
            )
        return value

    return {key: sort(value) for key, value in outcome.items()}


def compare(kind, case):
    """Return `same`, `reported` or `silent`, and the parts of the real and simulated results that differ."""
    run_real, run_simulated = (
        (real_line, simulated_line) if kind == "line" else (real_script, simulated_script)
    )
    simulated, is_reported = run_simulated(case)
    if simulated is None:
        return "endless", {}
    simulated = _sorted_variables(simulated)
    # The processes of a real pipeline run in parallel, so the real result can vary.
    for _ in range(1 if is_reported else 3):
        if (real := _sorted_variables(run_real(case))) == simulated:
            return "same", {}
    keys = sorted(key for key in real | simulated if real.get(key) != simulated.get(key))
    return "reported" if is_reported else "silent", {key: (real.get(key), simulated.get(key)) for key in keys}


def generate_cases(kind, seed, count):
    random = Random(seed)
    for _ in range(count):
        user = random.choice(["root", "root", "alice"]) if kind == "line" else "root"
        text = re.sub(r"\$+", "$", generate(random, kind, user))  # The process id in `$$` always differs.
        if kind == "script":
            text = text.replace("].txt", "].none")
        stdin = random.choice([b"", b"", b"", b"one\ntwo\n"])
        yield Case(text, random.choice(["dash", "bash"]), user, random.random() < 0.6, stdin)


def main(kind, seed, count):
    if not (jail := jail_status()).works:
        return f"The comparison needs bubblewrap. {jail.detail}"
    verdicts = Counter()
    for case in generate_cases(kind, int(seed), int(count)):
        verdict, differences = compare(kind, case)
        verdicts[verdict] += 1
        if verdict == "silent":
            print(case.sh, case.user, "jail" if case.has_jail else "no-jail", case.stdin, repr(case.text))
            for key, (real, simulated) in list(differences.items())[:3]:
                print(f"    {key}: real {real!r:.200}\n    {key}: here {simulated!r:.200}", flush=True)
    print(
        ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in ("same", "reported", "silent", "endless"))
    )
    return int(verdicts["silent"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
