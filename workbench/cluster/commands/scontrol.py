"""scontrol."""

from workbench.cluster import job_admin
from workbench.cluster.commands import reservations, show, update, update_job
from workbench.cluster.commands.flag import Flag, left_out
from workbench.cluster.commands.flags import FlagSet, stands_for
from workbench.cluster.commands.invocation import Invocation
from workbench.cluster.commands.job_ids import read_id
from workbench.cluster.request import INFINITE, Refused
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


def main(call: Invocation) -> None:
    flags, words = FLAGS.read(call)
    if not words:
        call.unavailable("without a subcommand")
    verb, needs_words = next(
        ((it, more) for it, n, more in VERBS if stands_for(words[0], it, n)), ("", False)
    )
    rest = words[1:]
    if not verb:
        _other(call, words)
    elif needs_words != bool(rest):
        call.abort(f"too {'few' if needs_words else 'many'} arguments for keyword:{words[0]}")
    else:
        _obey(call, verb, flags, rest)


def _obey(call: Invocation, verb: str, flags: dict[str, str], words: list[str]) -> None:
    controller, user = call.controller, call.user
    match verb:
        case "show":
            show.show(call, flags, words)
        case "update":
            update.update(call, words)
        case "create":
            reservations.create(call, words)
        case "delete":
            reservations.delete(call, words)
        case "hold" | "holdu" | "uhold":
            update_job.hold(call, words, 0, user_hold=verb != "hold")
        case "release":
            update_job.hold(call, words, INFINITE)
        case "requeue" | "requeuehold":
            for word in words:
                if stands_for(word, "Incomplete", 4) or word.lower().startswith("state="):
                    call.unavailable(f"{verb} {word}")
            held = verb == "requeuehold"
            update_job.each_job(call, words, lambda job: job_admin.requeue_job(controller, job, user, held))
        case "suspend" | "resume":
            stop = verb == "suspend"
            update_job.each_job(call, words, lambda job: job_admin.suspend_job(controller, job, user, stop))
        case "reconfigure":
            _reconfigure(call)
        case "ping":
            show.ping(call)
        case "write":
            _write_script(call, words)
        case "errnumstr":
            if not words[0].isdecimal() or len(words[0]) > 9:
                call.abort("numeric arguments required for keyword:errnumstr")
            call.print(code_text(int(words[0])))
        case _:
            FLAGS.answer_common(call, verb)


def _other(call: Invocation, words: list[str]) -> None:
    verb = next((it for it in _LEFT_OUT.split() if stands_for(words[0], it, 3)), None)
    if verb is None:
        call.abort(f"invalid keyword: {words[0]}")
    if not show.ask_plugins(call, verb, words[1:]):
        call.unavailable(verb)


def _reconfigure(call: Invocation) -> None:
    controller = call.controller

    def accept() -> None:
        if not controller.is_operator(call.user):
            raise Refused("ESLURM_USER_ID_MISSING")
        controller.log.info("Processing Reconfiguration Request")

    try:
        controller.rpc(accept)
        call.cluster.restart(why=f"{call.user.name} had slurmctld read its configuration again")
        controller.rpc(lambda: None, "none")
    except Refused as refusal:
        call.abort(f"slurm_reconfigure error: {refusal}")


def _write_script(call: Invocation, words: list[str]) -> None:
    wanted = read_id(words[1]) if words[1:] else None
    if not stands_for(words[0], "batch_script", 5) or wanted is None or words[2:] != ["-"]:
        call.unavailable("write, but for `write batch_script JOB -`")

    def look() -> str:
        job = wanted.find(call.controller)[0]
        if job.user.uid != call.user.uid and not call.controller.is_operator(call.user):
            raise Refused("ESLURM_USER_ID_MISSING")
        if job.request.script is None:
            raise Refused("ESLURM_JOB_SCRIPT_MISSING")
        return job.request.script

    call.print(call.read(look, "job script retrieval failed").removesuffix("\n"))
