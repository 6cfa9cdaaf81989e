"""Recognises the options with which common tools take a password on their command line.

Long options such as `--password` need no entry here, because their name identifies them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

# A shell word. Its double quotes are escaped if the command is itself inside a quoted string.
_WORD = (
    rb"""(?:'(?P<single>[^'\n]+)'|\\?"(?P<double>[^"\n]+?)\\?"|"""
    rb"""(?P<bare>(?!(?<=\s)-)[^\s'"`\\;|&<>()]+))"""
)
_COMMAND_REST = re.compile(rb"""(?:'[^'\n]*'|"[^"\n]*"|[^\n;|&:'"]+|:(?! )|['"])*""")
_MAX_COMMAND_BYTES = 4096

# Each row has the tools, the text before the word with the password, and what separates a user name from it.
_TOOLS = (
    (rb"mysql[a-z]*|mariadb(?:-[a-z]+)?", rb"\s-p", b""),
    (rb"sshpass", rb"(?<=sshpass)(?:\s+-v)?\s+-p\s*", b""),
    (rb"ipmitool", rb"\s-[Pky]\s*", b""),
    (rb"ipmi-[a-z-]+|ipmipower|ipmiconsole|bmc-[a-z]+", rb"\s-[pk]\s*", b""),
    (rb"curl", rb"\s(?:-[A-Za-z]{0,5}?[uUE]\s*|--(?:user|proxy-user|cert)[\s=]+)", b":"),
    (rb"curl", rb"\s(?:--oauth2-bearer)\s+", b""),
    (rb"https?|xh", rb"\s(?:-a\s*|--auth[\s=]+)", b":"),
    (rb"lftp", rb"\s-u\s*", b","),
    (rb"smbclient|rpcclient|smbget", rb"\s(?:-U\s*|--user[\s=]+)", b"%"),
    (rb"ldap(?:search|add|modify|delete|whoami|passwd|compare)", rb"\s-[A-Za-z]{0,4}?w\s*", b""),
    (rb"ldappasswd", rb"\s-[as]\s+", b""),
    (rb"redis-cli|valkey-cli", rb"\s-a\s+", b""),
    (rb"mongo(?:sh|dump|restore|export|import)?|racadm|ilorest|useradd|usermod", rb"\s-p\s*", b""),
    (
        rb"(?:docker|podman|buildah|skopeo|apptainer|singularity|helm|oc|az)(?: [a-z]+)? login",
        rb"\s-p\s*",
        b"",
    ),
    (rb"sqlcmd|bcp|mosquitto_[ps]ub|unzip|zip", rb"\s-P\s*", b""),
    (rb"7z[ar]?|unrar|rar", rb"\s-p", b""),
    (rb"sqlplus", rb"(?<=sqlplus)(?:\s+-\w+)*\s+", b"/"),
    (rb"snmp(?:get|set|walk|bulkwalk|trap)", rb"\s-[cAX]\s*", b""),
    (rb"openssl", rb"\s(?:-[kK]\s+|-pass(?:in|out|word)?\s+pass:)", b""),
    (rb"keytool", rb"\s-(?:store|key)pass\s+", b""),
    (rb"htpasswd", rb"\s-[A-Za-z]*b[A-Za-z]*\s+\S+\s+\S+\s+", b""),
    (rb"ssh-keygen", rb"\s-[NP]\s*", b""),
    (rb"vault login", rb"(?<=login)\s+(?![\w-]+=)", b""),
)
_ANY_TOOL = re.compile(rb"\b(?:" + b"|".join(dict.fromkeys(row[0] for row in _TOOLS)) + rb")(?=[ \t])")
_PIPED = re.compile(
    rb"echo (?:-n )?" + _WORD + rb" ?\| ?(?:sudo )?(?P<tool>chpasswd|kinit|passwd|sudo(?= -S)"
    rb"|\w+(?= login[^\n|;]{0,200}--password-stdin))"
)


def command_passwords(text: bytes) -> Iterator[tuple[bytes, str, int]]:
    """Yield each password with the name of its tool and its position."""
    text = text.replace(b"\\\n", b"  ")  # This joins continued lines, and keeps the positions.
    for tool in _ANY_TOOL.finditer(text):
        rest = _COMMAND_REST.match(text, tool.end(), tool.end() + _MAX_COMMAND_BYTES)
        assert rest
        for option, separator in _options_of(tool[0]):
            for match in option.finditer(text, *rest.span()):
                password = _word_of(match).partition(separator)[2] if separator else _word_of(match)
                if separator == b"/":  # Oracle's form is user/password@database.
                    password = password.partition(b"@")[0]
                yield password, tool[0].decode(), match.end() - 1
    for match in _PIPED.finditer(text):
        password = _word_of(match).partition(b":")[2] if match["tool"] == b"chpasswd" else _word_of(match)
        yield password, match["tool"].decode(), match.start()


@lru_cache(maxsize=256)
def _options_of(tool: bytes) -> list[tuple[re.Pattern[bytes], bytes]]:
    """Return a tool's patterns and separators. Most texts name no tool, so they are compiled on first use."""
    return [
        (re.compile(before + _WORD), separator)
        for tools, before, separator in _TOOLS
        if re.fullmatch(tools, tool)
    ]


def _word_of(match: re.Match[bytes]) -> bytes:
    return match["single"] or match["double"] or match["bare"]
