"""The options and the subcommands of sacctmgr."""

from workbench.commands.invocation import CommandInvocation
from workbench.commands.parsing.command_line import Flag, FlagSet, parse_flag_specs
from workbench.commands.sacctmgr import add, delete, modify, show
from workbench.commands.sacctmgr.transaction import Transaction
from workbench.project.accounting.settings import match_keyword

FLAGS = FlagSet(
    (
        Flag("associations", "s", help="Show users and accounts with their associations."),
        Flag("help", "h", help="List the options."),
        Flag("immediate", "i", help="Commit changes without asking."),
        Flag("noheader", "n", help="Do not print a header."),
        Flag("parsable", "p", help="Print | after each value."),
        Flag("parsable2", "P", help="Print | between values."),
        Flag("quiet", "Q", help="Accepted. As in Slurm, changes are still listed."),
        Flag("readonly", "r", help="Allow no changes."),
        Flag("version", "V", help="Show the version."),
        *parse_flag_specs("json=[X] oneliner/o verbose/v yaml=[X]"),
    ),
    "[OPTIONS...] show|add|modify|delete user|account|association|qos|cluster [KEY=VALUE...]",
)
SUBCOMMANDS = ("show", "add", "modify", "delete")
ENTITIES = ("user", "account", "association", "qos", "cluster")
_VERBS = "show/3 list/3>show add/3 create/3>add modify/1 update/1>modify delete/3 remove/3>delete"
_ENTITIES = """accounts/2>account acct/4>account associations/2>association clusters/2>cluster qos/1
    users/1>user"""
_CHANGES = {"add": add.HANDLERS, "modify": modify.HANDLERS, "delete": delete.HANDLERS}


def main(command: CommandInvocation) -> None:
    flags, words = FLAGS.parse(command)
    first, second, *rest = [*words, "", ""][: max(len(words), 2)]
    verb, entity = match_keyword(first, _VERBS), match_keyword(second, _ENTITIES)
    if verb == "show" and entity:
        show.show(command, flags, entity, rest)
        return
    handler = _CHANGES.get(verb or "", {}).get(entity or "")
    if handler is None:
        command.fail_not_modelled(" ".join(words[:2]) or "without a subcommand")
    if "readonly" in flags:
        command.abort("Can't run this command in readonly mode.")
    transaction = Transaction(command)
    handler(transaction, rest)
    transaction.finish(immediate="immediate" in flags)
