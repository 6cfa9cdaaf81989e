"""The common Unix tools, within the simulation. Each raises Unsupported for an option that it lacks."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from workbench.host.context import ShellContext
from workbench.host.tools import basics, changing, clock, find, identity, looking

# These change the shell that runs them.
SHELL_TOOLS = frozenset({"cd", "exit", "export", "umask", "wait"})

TOOLS: Mapping[str, Callable[[ShellContext, list[str]], int]] = MappingProxyType(
    {
        ":": basics.succeed,
        "[": looking.bracket,
        "basename": basics.basename,
        "cat": looking.cat,
        "cd": basics.cd,
        "chmod": changing.chmod,
        "chown": changing.chown,
        "cp": changing.cp,
        "date": clock.date,
        "dirname": basics.dirname,
        "echo": basics.echo,
        "exit": basics.exit_shell,
        "export": basics.export,
        "false": basics.fail,
        "find": find.find,
        "getent": identity.getent,
        "groups": identity.groups,
        "hostname": identity.hostname,
        "id": identity.id_command,
        "ln": changing.ln,
        "logger": basics.succeed,
        "ls": looking.ls,
        "mkdir": changing.mkdir,
        "mktemp": changing.mktemp,
        "mv": changing.mv,
        "printenv": basics.printenv,
        "printf": basics.printf,
        "pwd": basics.pwd,
        "readlink": looking.readlink,
        "rm": changing.rm,
        "rmdir": changing.rmdir,
        "sleep": clock.sleep,
        "stat": looking.stat,
        "sync": basics.succeed,
        "test": looking.test,
        "touch": changing.touch,
        "true": basics.succeed,
        "umask": basics.umask,
        "uname": identity.uname,
        "wait": basics.wait,
        "whoami": identity.whoami,
    }
)
