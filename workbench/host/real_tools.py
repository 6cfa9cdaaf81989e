"""The ordinary Unix tools that a real shell may use, and a rough reading of which commands a text runs."""

import re

from workbench.host.syntax import KEYWORDS

SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")

# What any Linux host has, and what tells of nothing but its input. Any other program needs a stub, even
# if this machine has it: what `df`, `ps` or `kubectl` would say here is not what they say at the site.
_REAL_TOOLS = """
    [ awk base32 base64 basename bash bc bzip2 cat chgrp chmod chown cksum cmp column comm cp csplit cut
    dash date dd diff dirname du echo egrep env expand expr false fgrep find flock fmt fold gawk getopt grep
    gunzip gzip head hexdump install join jq ln ls md5sum mkdir mkfifo mktemp mv nice nl nohup numfmt od paste
    perl printenv printf pwd python3 readlink realpath rev rm rmdir sed seq setsid sh sha1sum sha256sum
    sha512sum shuf sort split stat stdbuf sync tac tail tar tee test timeout touch tr true truncate tsort uniq
    unlink uuidgen wc xargs xxd xz yes zcat
"""
REAL_TOOLS = frozenset(_REAL_TOOLS.split())

_NAME = re.compile(r"[\w/.][\w/.+-]*", re.ASCII)
_SEPARATOR = re.compile(r"&&|\|\||(?<![<>])&(?!>)|[|;\n`()]|(?<=-c )['\"]|-exec ")
# What may stand before a command's name: keywords, assignments, and tools that run their arguments.
_LEAD = re.compile(
    r"""(?:\s*(?:(?:if|then|else|elif|while|until|do|exec|command|env|nohup|nice|sudo|xargs|timeout|time|!|\{"""
    r"""|\w+=(?:"[^"]*"|'[^']*'|\S*)|-\S+|[\d.]+[smhd]?)(?:\s+|$)))*\s*"""
)


def tool_name(word: str) -> str:
    """`sleep` for /bin/sleep. A path elsewhere stays as it is."""
    folder, _, name = word.rpartition("/")
    return name if folder in SYSTEM_FOLDERS else word


def commands_in(text: str) -> list[tuple[str, str]]:
    """The name and text of all that may be a command. It finds too many rather than too few."""
    found = []
    for part in _SEPARATOR.split(text.replace("\\\n", "")):
        lead = _LEAD.match(part)
        command = part[lead.end() if lead else 0 :].strip()
        name = command.split()[0].strip("'\"") if command else ""
        if _NAME.fullmatch(name) and name not in KEYWORDS:
            found.append((name, command))
    return found
