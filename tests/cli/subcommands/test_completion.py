"""Types into real interactive shells, and checks what the Tab key completes."""

import os
import select
import shlex
import shutil
import subprocess

import pytest

from tests.cli.support import COMMAND, environment, write

SHELLS = {
    "bash": (["--norc", "--noprofile"], ""),
    "zsh": (["--no-rcs"], "autoload -U compinit; compinit -u -D; "),
}
COMPLETIONS = {
    "job_s\t": "job_submit.lua",
    "site/h\t": "site/hres.lua",
    "my\t": "my script.lua",
    "doct\t": "doctor",
    "rul\t": "rules",
    "tr\t-end": "trace-end",  # The command `trace` and the folder `traces` have this much in common.
    "lint job_s\t": "lint,job_submit.lua",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_first_argument_completes_as_a_command_or_a_path(shell, tmp_path):
    program = shutil.which(shell) or pytest.skip(f"needs {shell}")
    folder = write(tmp_path / "work", {"job_submit.lua": "", "my script.lua": "", "rules": ""})
    write(folder / "site", {"hres.lua": ""})
    (folder / "traces").mkdir()
    # The wrapper completes as the real command does. When it is run, it records its arguments instead.
    wrapper = f"""#!/bin/sh
        [ -n "$_SLURM_WORKBENCH_COMPLETE" ] || [ "$1" = completion ] && exec {shlex.join(COMMAND)} "$@"
        IFS=,; echo "$*" >>../arguments"""
    write(tmp_path / "bin", {"slurm-workbench": wrapper})
    (tmp_path / "bin/slurm-workbench").chmod(0o755)
    flags, setup = SHELLS[shell]
    lines = [f'{setup}eval "$(slurm-workbench completion {shell})"']
    lines += [*(f"slurm-workbench {typed}" for typed in COMPLETIONS), "exit"]
    keyboard, terminal = os.openpty()
    env = environment(PATH=f"{tmp_path}/bin:/usr/bin:/bin", HOME=str(tmp_path), TERM="xterm", PS1="ready> ")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(
        [program, *flags], cwd=folder, env=env, start_new_session=True, **streams
    ) as process:
        try:
            wait_for(keyboard, b"ready> ")
            os.write(keyboard, "".join(f"{line}\n" for line in lines).encode())
            process.wait(120)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert (tmp_path / "arguments").read_text().splitlines() == list(COMPLETIONS.values())


def wait_for(screen, text):
    shown = b""
    while text not in shown:
        assert select.select([screen], [], [], 60)[0], shown
        shown += os.read(screen, 4096)
