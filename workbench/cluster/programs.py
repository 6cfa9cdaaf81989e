"""What a task does. Nothing is executed: a batch script's lines are played in order."""

import errno
import re
import shlex
from posixpath import basename

from msgspec.structs import replace

from workbench.cluster.controller import Controller
from workbench.cluster.step import Task
from workbench.host.process import Process
from workbench.sim import SECOND

_DURATION = re.compile(r"([0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)([smhd]?)")
_UNIT_S = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_INTERPRETER = re.compile(r"(?:#!)?[ \t]*([^ \t]*)[ \t]*(-?)")
_LONGEST_START = 256  # How much of a script Linux reads to find its interpreter.
# These take no time and succeed on a cluster too.
_INSTANT = {
    ":",
    "true",
    "echo",
    "printf",
    "hostname",
    "date",
    "pwd",
    "env",
    "cd",
    "set",
    "module",
    "wait",
    "id",
}


def play_batch_script(controller: Controller, script: str, task: Task, process: Process) -> int:
    first_line = script.partition("\n")[0]
    if "\r" in first_line:
        return _garbled_start(first_line)
    return play_script(controller, script, task, process)


def _garbled_start(line: str) -> int:
    """The exit status of a script whose `#!` line runs on past a CR, which Linux takes for a letter."""
    match = _INTERPRETER.match(line)
    assert match
    if match.end(1) >= _LONGEST_START:
        return errno.ENOEXEC  # slurmstepd exits with the error of its execve().
    if "\r" in match[1]:
        return errno.ENOENT
    return 2 if match[2] else 127  # The interpreter knows no such option, or finds no such file.


def play_script(controller: Controller, script: str, task: Task, process: Process) -> int:
    status = 0
    env = dict(process.env)

    def lookup(variable: re.Match[str]) -> str:
        return env.get(variable[1] or variable[2], "")

    for words in _commands(script):
        if task.node in task.step.signals:
            break
        words = [_VARIABLE.sub(lookup, word) for word in words]
        if words[0] == "exit":
            return int(words[1]) % 256 if words[1:] and re.fullmatch(r"-?[0-9]{1,9}", words[1]) else status
        if words[0] == "export" or all(_ASSIGNMENT.fullmatch(word) for word in words):
            env |= {name: value for name, sign, value in (word.partition("=") for word in words) if sign}
            status = 0
        else:
            status = play_command(controller, words, task, replace(process, env=env))
    return status


def _commands(script: str) -> list[list[str]]:
    commands: list[list[str]] = []
    for line in script.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";")
        lexer.whitespace_split = True
        commands.append([])
        try:
            for word in lexer:
                if word == ";":
                    commands.append([])
                else:
                    commands[-1].append(word)
        except ValueError:  # An open quote: the line is none that is played.
            commands[-1] = line.split()[:1]
    return [words for words in commands if words]


def play_command(controller: Controller, words: list[str], task: Task, process: Process) -> int:
    name = basename(words[0])
    if name == "srun":
        return controller.machines.programs["srun"](process, words, b"").status
    if name in ("sh", "bash") and words[1:2] == ["-c"] and words[2:]:
        return play_script(controller, words[2], task, process)
    if name == "sleep":
        return _sleep(controller, words[1:], task)
    if name == "false":
        return 1
    if name not in _INSTANT:
        controller.not_modelled(
            f"A job's `{name}` is not executed: here it takes no time and succeeds.",
            "Stand in for it with `sleep SECONDS`, `true` or `false`.",
        )
    return 0


def _sleep(controller: Controller, words: list[str], task: Task) -> int:
    match = _DURATION.fullmatch("9999d" if words[:1] == ["infinity"] else words[0] if words else "")
    if not match:
        return 1
    sim, step = controller.sim, task.step
    left_us = int(float(match[1]) * _UNIT_S[match[2]] * SECOND)
    while left_us > 0 and task.node not in step.signals:
        step.changed.wait_until(lambda: not step.suspended or task.node in step.signals)
        began_us = sim.now_us
        step.changed.wait_until(lambda: step.suspended or task.node in step.signals, left_us)
        left_us -= sim.now_us - began_us
    return 0
