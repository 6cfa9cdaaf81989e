"""scontrol."""

from workbench.cluster import job_admin
from workbench.cluster.commands import reservations, show, update, update_job
from workbench.cluster.commands.flags import Flag, FlagSet, full_keyword, left_out, stands_for
from workbench.cluster.commands.invocation import Invocation
from workbench.cluster.commands.job_ids import read_id
from workbench.cluster.request import Refused
from workbench.slurm.constants import INFINITE
from workbench.trace.codes import code_text

FLAGS = FlagSet(
    (
        Flag("all", "a", help="Include hidden partitions."),
        Flag("details", "d", help="More about each job."),
        Flag("oneliner", "o", help="One line for each record."),
        Flag("help", "h", help="Show the options."),
        Flag("version", "V", help="Show the version."),
        *left_out(
            "clusters/M=X federation future/F hide json=[X] local quiet/Q sibling uid/u=X verbose/v yaml=[X]"
        ),
    ),
    "[OPTIONS...] show|update|hold|uhold|release|requeue|requeuehold|suspend|resume|reconfigure|ping ...",
)
# Each with the length of its shortest form, and whether words must follow it.
VERBS = (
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
_LEFT_OUT = (
    "abort cancel_reboot completing fsdampeningfactor getaddrs gethost listjobs listpids "
    "liststeps notify pidinfo power reboot_nodes schedloglevel setdebug setdebugflags shutdown takeover "
    "token top wait_job"
)


def main(command: Invocation) -> None:
    flags, words = FLAGS.read(command)
    if not words:
        command.unavailable("without a subcommand")
    verb, needs_words = next(
        ((name, more) for name, n, more in VERBS if stands_for(words[0], name, n)), ("", False)
    )
    rest = words[1:]
    if not verb:
        _other(command, words)
    elif needs_words != bool(rest):
        command.abort(f"too {'few' if needs_words else 'many'} arguments for keyword:{words[0]}")
    else:
        _obey(command, verb, flags, rest)


def _obey(command: Invocation, verb: str, flags: dict[str, str], words: list[str]) -> None:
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
            update_job.hold(command, words, 0, user_hold=verb != "hold")
        case "release":
            update_job.hold(command, words, INFINITE)
        case "requeue" | "requeuehold":
            for word in words:
                if stands_for(word, "Incomplete", 4) or word.lower().startswith("state="):
                    command.unavailable(f"{verb} {word}")
            held = verb == "requeuehold"
            update_job.each_job(
                command, words, lambda job: job_admin.requeue_job(controller, job, user, held)
            )
        case "suspend" | "resume":
            stop = verb == "suspend"
            update_job.each_job(
                command, words, lambda job: job_admin.suspend_job(controller, job, user, stop)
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
            command.print(code_text(int(words[0])))
        case _:
            FLAGS.answer_common(command, verb)


def _other(command: Invocation, words: list[str]) -> None:
    verb = full_keyword(words[0], _LEFT_OUT.split(), 3)
    if verb is None:
        command.abort(f"invalid keyword: {words[0]}")
    if not show.ask_plugins(command, verb, words[1:]):
        command.unavailable(verb)


def _reconfigure(command: Invocation) -> None:
    controller = command.controller

    def accept() -> None:
        if not command.by_operator:
            raise Refused("ESLURM_USER_ID_MISSING")
        controller.log.info("Processing Reconfiguration Request")

    try:
        controller.rpc(accept)
        command.cluster.restart(why=f"{command.user.name} had slurmctld read its configuration again")
        controller.rpc(lambda: None, "none")
    except Refused as refusal:
        command.abort(f"slurm_reconfigure error: {refusal}")


def _write_script(command: Invocation, words: list[str]) -> None:
    wanted = read_id(words[1]) if words[1:] else None
    if not stands_for(words[0], "batch_script", 5) or wanted is None or words[2:] != ["-"]:
        command.unavailable("write, but for `write batch_script JOB -`")

    def look() -> str:
        job = wanted.find(command.controller)[0]
        if not command.may_access(job):
            raise Refused("ESLURM_USER_ID_MISSING")
        if job.request.script is None:
            raise Refused("ESLURM_JOB_SCRIPT_MISSING")
        return job.request.script

    command.print(command.rpc(look, "job script retrieval failed").removesuffix("\n"))
