"""Built-in versions of common Unix tools. Each raises NeedsRealShell for an unsupported option."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from workbench.host.shell.context import ShellContext
from workbench.host.shell.tools import (
    basics,
    clock,
    file_attributes,
    file_copy,
    file_read,
    file_write,
    find,
    identity,
)

# These change the state of the shell that runs them, so they do not run in a child process.
SHELL_TOOLS = frozenset({"cd", "exit", "export", "umask", "wait"})
# The shell runs these itself. Some also exist as programs, whose behaviour differs in details.
SHELL_BUILT_INS = SHELL_TOOLS | {":", "[", "command", "echo", "false", "printf", "pwd", "test", "true"}

TOOLS: Mapping[str, Callable[[ShellContext, list[str]], int]] = MappingProxyType(
    {
        ":": basics.succeed,
        "[": file_read.bracket,
        "basename": basics.basename,
        "cat": file_read.cat,
        "cd": basics.cd,
        "chgrp": file_attributes.chgrp,
        "chmod": file_attributes.chmod,
        "chown": file_attributes.chown,
        "cp": file_copy.cp,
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
        "ln": file_copy.ln,
        "logger": basics.logger,
        "ls": file_read.ls,
        "mkdir": file_write.mkdir,
        "mktemp": file_write.mktemp,
        "mv": file_copy.mv,
        "printenv": basics.printenv,
        "printf": basics.printf,
        "pwd": basics.pwd,
        "readlink": file_read.readlink,
        "rm": file_write.rm,
        "rmdir": file_write.rmdir,
        "sleep": clock.sleep,
        "stat": file_read.stat,
        "sync": basics.sync,
        "test": file_read.test,
        "touch": file_attributes.touch,
        "true": basics.succeed,
        "umask": basics.umask,
        "uname": identity.uname,
        "wait": basics.wait,
        "whoami": identity.whoami,
    }
)
