"""The scontrol command: its options, and the dispatch of its subcommands."""

from itertools import takewhile

from workbench.cluster.model.job import Job
from workbench.cluster.model.request import SlurmError
from workbench.cluster.slurmctld import job_admin
from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import Flag, FlagSet, abbreviates, full_keyword, parse_flag_specs
from workbench.commands.parsing.job_ids import parse_job_id
from workbench.commands.scontrol import reservations, show, update, update_job
from workbench.commands.scontrol.job_changes import change_each_job
from workbench.slurm.codes import code_text
from workbench.slurm.constants import INFINITE

FLAGS = FlagSet(
    (
        Flag("all", "a", help="Include hidden partitions."),
        Flag("details", "d", help="Show more details of each job."),
        Flag("oneliner", "o", help="Print each record on one line."),
        Flag("help", "h", help="List the options."),
        Flag("version", "V", help="Show the version."),
        *parse_flag_specs(
            "clusters/M=X federation future/F hide json=[X] local quiet/Q sibling uid/u=X verbose/v yaml=[X]"
        ),
    ),
    "[OPTIONS...] show|update|hold|uhold|release|requeue|requeuehold|suspend|resume|reconfigure|ping ...",
)
# For each subcommand: the length of its shortest abbreviation, and whether it needs arguments.
SUBCOMMANDS = (
    ("show", 3, True),
    ("update", 1, True),
    ("create", 2, True),
    ("delete", 2, True),
    ("hold", 4, True),
    ("holdu", 5, True),
    ("uhold", 5, True),
    ("release", 3, True),
    ("requeue", 3, True),
    ("requeuehold", 11, True),
    ("suspend", 2, True),
    ("resume", 3, True),
    ("reconfigure", 3, False),
    ("ping", 3, False),
    ("write", 5, True),
    ("errnumstr", 2, True),
    ("help", 2, False),
    ("version", 4, False),
)
_NOT_MODELLED = (
    "abort cancel_reboot completing fsdampeningfactor getaddrs gethost listjobs listpids "
    "liststeps notify pidinfo power reboot_nodes schedloglevel setdebug setdebugflags shutdown takeover "
    "token top wait_job"
)


def main(command: CommandInvocation) -> None:
    flags, words = FLAGS.parse(command)
    if not words:
        command.fail_not_modelled("without a subcommand")
    verb, needs_arguments = next(
        (
            (name, needs_arguments)
            for name, min_length, needs_arguments in SUBCOMMANDS
            if abbreviates(words[0], name, min_length)
        ),
        ("", False),
    )
    rest = words[1:]
    if not verb:
        _run_unknown_subcommand(command, words)
    elif needs_arguments != bool(rest):
        command.abort(f"too {'few' if needs_arguments else 'many'} arguments for keyword:{words[0]}")
    else:
        _run_subcommand(command, verb, flags, rest)


def _run_subcommand(command: CommandInvocation, verb: str, flags: dict[str, str], words: list[str]) -> None:
    controller, user = command.controller, command.user
    match verb:
        case "show":
            show.show(command, flags, words)
        case "update":
            update.update(command, words)
        case "create":
            reservations.create(command, words)
        case "delete":
            reservations.delete(command, words)
        case "hold" | "holdu" | "uhold":
            update_job.set_priority(command, words, priority=0, user_hold=verb != "hold")
        case "release":
            update_job.set_priority(command, words, priority=INFINITE)
        case "requeue" | "requeuehold":
            _requeue(command, words, hold=verb == "requeuehold")
        case "suspend" | "resume":
            suspend = verb == "suspend"
            change_each_job(
                command,
                update_job.without_id_key(words),
                lambda job, *_: job_admin.suspend_job(controller, job, user, suspend=suspend),
            )
        case "reconfigure":
            _reconfigure(command)
        case "ping":
            show.ping(command)
        case "write":
            _write_script(command, words)
        case "errnumstr":
            if not words[0].isdecimal() or len(words[0]) > 9:
                command.abort("numeric arguments required for keyword:errnumstr")
            command.print(code_text(int(words[0]), command.release))
        case _:
            FLAGS.handle_help_and_version(command, verb)


def _requeue(command: CommandInvocation, words: list[str], hold: bool) -> None:
    flags = list(
        takewhile(
            lambda word: (
                abbreviates(word, "Incomplete", 1)
                or word.lower().startswith(("state=se", "state=specialexit"))
            ),
            words,
        )
    )
    special_exit = any("=" in flag for flag in flags)
    only_active = any("=" not in flag for flag in flags)

    def requeue(job: Job, *_: object) -> None:
        if job.active or not only_active:
            job_admin.requeue_job(command.controller, job, command.user, hold, special_exit)

    change_each_job(command, update_job.without_id_key(words[len(flags) :]), requeue)


def _run_unknown_subcommand(command: CommandInvocation, words: list[str]) -> None:
    verb = full_keyword(words[0], _NOT_MODELLED.split(), 3)
    if verb is None:
        command.abort(f"invalid keyword: {words[0]}")
    if not show.ask_plugins(command, verb, words[1:]):
        command.fail_not_modelled(verb)


def _reconfigure(command: CommandInvocation) -> None:
    controller = command.controller

    def accept() -> None:
        if not controller.is_administrator(command.user):
            raise SlurmError("ESLURM_USER_ID_MISSING")
        controller.log.info("Processing Reconfiguration Request")

    try:
        controller.rpc(accept)
        if not command.cluster.reconfigure(command.user.name):
            command.abort("slurm_reconfigure error:Unspecified error")  # Slurm prints no space here.
        controller.rpc(lambda: None, lock="none")
    except SlurmError as error:
        command.abort(f"slurm_reconfigure error: {error}")


def _write_script(command: CommandInvocation, words: list[str]) -> None:
    selector = parse_job_id(words[1]) if words[1:] else None
    if not abbreviates(words[0], "batch_script", 5) or selector is None or words[2:] != ["-"]:
        command.not_modelled("write", "It fails in every form except `scontrol write batch_script JOB -`.")
        command.fail("the workbench does not simulate `write`, except for `write batch_script JOB -`")

    def read_script() -> str:
        job = selector.find(command.controller)[0]
        if not command.may_access(job):
            raise SlurmError("ESLURM_USER_ID_MISSING")
        if job.request.script is None:
            raise SlurmError("ESLURM_JOB_SCRIPT_MISSING")
        return job.request.script

    command.print(command.rpc(read_script, "job script retrieval failed").removesuffix("\n"))
