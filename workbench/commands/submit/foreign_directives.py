"""Translates the #BSUB and #PBS lines of a batch script into sbatch options, as sbatch does."""

import getopt
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from workbench.commands.invocation import CommandInvocation
from workbench.commands.submit.batch_script import split_directive
from workbench.commands.submit.parsed_options import ParsedOptions
from workbench.slurm.hostlist import compress

_MAX_OTHER_LINES = 100  # Unlike #SBATCH lines, these lines are also read after the first command.
_Translated = Iterator[tuple[str, str | None]]  # The names and values of sbatch options.
_PBS_OPTIONS = {
    "a": "begin", "A": "account", "d": "chdir", "e": "error", "J": "array", "M": "mail-user", "N": "job-name",
    "o": "output", "p": "nice", "q": "partition", "t": "array", "w": "chdir",
}  # fmt: skip
_BSUB_OPTIONS = {"c": "chdir", "e": "error", "J": "job-name", "o": "output", "q": "partition", "W": "time"}
_PBS_MAIL = {"b": "BEGIN", "e": "END", "a": "FAIL"}
_PBS_RESOURCES = {
    "cput": "time", "pcput": "time", "walltime": "time", "file": "tmp", "mem": "mem", "nice": "nice",
    "mpiprocs": "ntasks-per-node", "ncpus": "mincpus", "select": "nodes",
}  # fmt: skip
# The value of the first three resources ends at a colon, and the value of the others at a comma.
_PBS_RESOURCE = re.compile(
    r"(?i:(mpiprocs|ncpus|select))=([^:]*)"
    r"|((?i:n?accelerators?)|arch|p?cput|file|host|p?v?mem|nice|nodes|opsys|other|proc|software|walltime)"
    r"=([^,]*)"
)


def _translate_bsub(letter: str, value: str, _options: ParsedOptions) -> _Translated:
    match letter:
        case "m":
            yield "nodelist", value.replace(" ", ",")
        case "M":
            yield "mem-per-cpu", f"{value}K" if value[-1:].isdigit() else value
        case "n":
            yield "ntasks", value.partition(",")[2] or value
        case "x":
            yield "exclusive", None
        case _:
            yield _BSUB_OPTIONS[letter], value


def _translate_pbs(letter: str, value: str, options: ParsedOptions) -> _Translated:
    match letter:
        case "h":
            yield "hold", None
        case "l":
            yield from _translate_pbs_resources(value, options)
        case "m":
            events = ",".join(name for key, name in _PBS_MAIL.items() if key in value.lower())
            yield "mail-type", "NONE" if "n" in value.lower() else events
        case "v":
            yield "export", ",".join(filter(None, (options.values.get("export"), value)))
        case "W" if value.lower().startswith("depend="):
            yield "dependency", value.partition("=")[2]
        case _ if letter in _PBS_OPTIONS:
            yield _PBS_OPTIONS[letter], value


def _translate_pbs_resources(text: str, options: ParsedOptions) -> _Translated:
    found = [
        ((item[1] or item[3]).lower(), item[2] or item[4] or "") for item in _PBS_RESOURCE.finditer(text)
    ]
    gpus = ""
    for name, value in found:
        if name in _PBS_RESOURCES:
            yield _PBS_RESOURCES[name], re.sub("[bB]$", "", value) if name in ("file", "mem") else value
        elif name == "nodes":
            yield from _translate_pbs_nodes(value)
        elif name == "proc":
            yield "constraint", ",".join(filter(None, (value, options.values.get("constraint"))))
        elif name == "naccelerators":
            gpus = value
        elif name == "accelerator" and value.lower().startswith("true"):
            gpus = gpus or "1"
    if {"select", "ncpus", "mpiprocs"} <= dict(found).keys():
        cpus, tasks = options.values["mincpus"], options.values["ntasks-per-node"]
        if cpus > tasks:
            yield "cpus-per-task", str(cpus // tasks)
    if gpus:
        yield "gres", ",".join(filter(None, (options.values.get("gres"), f"gpu:{gpus}")))


def _translate_pbs_nodes(text: str) -> _Translated:
    """Translate the value of `-l nodes=`, such as `2:ppn=4:gpus=1`. Any other word is a node's name."""
    nodes = tasks_per_node = 0
    hosts = []
    for part in re.split("[+:]", text):
        if part.startswith("gpus="):
            yield "gpus-per-node", part.removeprefix("gpus=")
        elif found := re.match("(ppn=)?([0-9]{1,9})", part):
            tasks_per_node += int(found[2]) if found[1] else 0
            nodes += 0 if found[1] else int(found[2])
        elif part[:1].isalpha():
            hosts.append(part)
    if nodes:
        yield "nodes", str(nodes)
    if tasks_per_node:
        yield "ntasks", str(tasks_per_node * (nodes or 1))
    if hosts:
        yield "nodelist", compress(hosts)


class _Dialect(NamedTuple):
    """The directives of another workload manager."""

    prefix: str
    short_options: str  # In the form that getopt takes.
    translate: Callable[[str, str, ParsedOptions], _Translated]


_DIALECTS = (
    _Dialect("#BSUB", "c:e:J:m:M:n:o:q:W:x", _translate_bsub),
    _Dialect("#PBS", "a:A:c:C:d:e:hIj:J:k:l:m:M:N:o:p:q:r:S:t:u:v:VW:w:z", _translate_pbs),
)


def apply_foreign_directives(
    command: CommandInvocation, options: ParsedOptions, script: str, name: str, file: str | None
) -> None:
    """Set the options of the script's #BSUB lines or, if it has none, of its #PBS lines."""
    for dialect in _DIALECTS:
        lines = list(_directive_lines(script, dialect.prefix))
        for number, text in lines:
            words = split_directive(command, text, name, number)
            words = ["-c" if word == "-cwd" and not index % 2 else word for index, word in enumerate(words)]
            for letter, value in _parse(command, dialect, words, (file, number)):
                for option, option_value in dialect.translate(letter, value, options):
                    word = f"--{option}" if option_value is None else f"--{option}={option_value}"
                    options.parse([word], (file, number))
        if lines:
            return


def _directive_lines(script: str, prefix: str) -> Iterator[tuple[int, str]]:
    other_lines = 0
    for number, line in enumerate(script.split("\n"), 1):
        if line.startswith(prefix):
            yield number, line.removeprefix(prefix)
        elif (other_lines := other_lines + (not line.startswith("#"))) > _MAX_OTHER_LINES:
            return


def _parse(
    command: CommandInvocation, dialect: _Dialect, words: list[str], source_line: tuple[str | None, int]
) -> list[tuple[str, str]]:
    try:
        found, rest = getopt.getopt(words, dialect.short_options)
    except getopt.GetoptError as error:
        if len(error.opt) > 1:
            consequence = "The line is ignored, so the job's fields and its acceptance may be wrong."
            command.not_modelled(f"{dialect.prefix} --{error.opt}", consequence, *source_line)
            return []
        known = error.opt != ":" and error.opt in dialect.short_options
        problem = "option requires an argument" if known else "invalid option"
        command.print_error(f"sbatch: {problem} -- '{error.opt}'")
        command.fail("Unrecognized command line parameter ?")
    if rest:
        command.fail(f"Invalid argument: {rest[0]}")
    return [(option.removeprefix("-"), value) for option, value in found]
