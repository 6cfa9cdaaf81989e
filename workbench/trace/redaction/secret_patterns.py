"""Recognises secrets: the values of keys with names such as "password", and text that looks like a token.

The kinds of secret follow those that the scanners gitleaks and detect-secrets look for.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from workbench.trace.redaction.command_passwords import command_passwords


class SecretMatch(NamedTuple):
    """A value that may be a secret."""

    value: bytes
    why: str
    offset: int  # The approximate position in the text that was searched.
    key: bytes = b""  # The name that it was stored under, if that is the reason.
    is_guess: bool = False  # The value only looks random, so it may as well be an id or a checksum.


SecretMatches = Iterator[SecretMatch]

_SECRET_NAME = re.compile(
    rb"token(?!i[sz])|secret(?!ar)|passw(?:or)?d(?!less)|passphrase|passcode|(?<!by)(?<!com)pass(?![a-z])"
    rb"|credential|cookie|jwt|authorization|(?<!old)pwd$|(?:bind|root)pw$"
    rb"|(?-i:[A-Z0-9]_KEY|-Key)$|^x-.*(?:key|auth)$"
    rb"|(?:api|access|account|private|auth|licen[cs]e|signing|session|ssh|master|encryption|service|app|client)"
    rb"[_.-]?key",
    re.I,
)
# Under these names, only a value that looks like a credential is a secret.
_POSSIBLY_SECRET_NAME = re.compile(rb"(?:[_.-]key|(?-i:[a-z]Key)|auth|(?<![a-z])(?:pw|sig|signature))$", re.I)
# A key such as `token_file` describes a secret, but its value is not one.
_METADATA_KEY = re.compile(
    rb"(file|path|dir|name|env|var|ur[il]|endpoint|type|len|length|size|count|timeout|ttl|lifetime|expir\w*"
    rb"|cmd|command|format|fmt|pattern|prefix|header|user|host|server|mode|method|policy|field|limit|stdin|prompt"
    rb"|msg|message|error|status|state"
    rb"|(?:sort|cache|primary|foreign|public|pub|partition|lookup|index|group|hash|map)[_.-]?key"
    rb"|\.lua|\.yaml|\.conf|\.sh)$",
    re.I,
)
_QUOTED = rb"""\\"(?P<inner>[^"\\\n]+)\\"|"(?P<double>(?:[^"\\\n]|\\.)+)"|'(?P<single>[^'\n]+)'"""
# A separator such as "&" belongs to the value, unless another pair or a space follows it.
_BARE = rb"""(?P<bare>(?:(?!\$[({])[^\s"'`,;&|<>()\[\]{}\\]|(?<![\s=:])[,;&](?=\w)(?![\w. -]{1,40}=))+)"""
_SCHEME = rb"(?:(?:Bearer|Basic|Token|Negotiate|NTLM|OAuth|ApiKey|Key|Splunk|SSWS|Bot|MUNGE)[ ]+)"
# This is searched in lower-case text, which is several times faster than a search that ignores case.
_KEY_WORD = re.compile(rb"token|secret|pass|pw|credential|cookie|jwt|auth|key|sig")
_KEY_START = re.compile(rb"(?:\\[nt])?([\w.-]*)\Z")
_PAIR = re.compile(
    rb"""(?P<key>[\w.-]{1,60}+)(?:\\?["'])?\]?(?P<sign>[ \t]*(?:=>|[:=](?!=))[ \t]*|>(?=[^<\n]+</)|[ \t]+)"""
    rb"(?P<scheme>" + _SCHEME + rb")?(?:" + _QUOTED + rb"|" + _BARE + rb")",
    re.I,
)
_QUOTED_REST = re.compile(rb"""(?:(?![,;&][\w.-]+=)[^\s'\\])+(?='(?:\s|$))""")
# In an Authorization header, any word can be the scheme that comes before the credentials.
_ANY_SCHEME = re.compile(rb"""[A-Za-z][\w-]{1,30} +(?![a-z_]+=\\?")([^\s"'`\\]+)(?=["'\\\r\n]|\Z)""")
_VALUE_END = re.compile(rb"""[ \t]*(?:[\r\n"'\\]|\Z)""")
# In a file, a value may contain spaces or punctuation, or be on the next line.
_SETTING = re.compile(
    rb"""^[ \t-]*+(?:export )?(?P<key>[\w./-]{1,110}+)[ \t]*(?:=[ \t]*(?P<word>[^\s"']\S*)"""
    rb"""|:[ \t]+(?:[|>][+-]?[ \t]*\r?\n[ \t]*)?(?P<rest>[^\s"'#\[{&*][^\r\n]*))""",
    re.M,
)
_NOT_A_SECRET = re.compile(
    rb"nil|true|false|none|\(?null\)?|daemon|@\w+@|unset|table|string|function|local|return|then|else|bearer|basic|\d{1,5}|\W+"
    rb"|password|secret|token|(?:in|un)?(?:valid|correct|defined|known|available)|required|missing|expired|empty"
    rb"|denied|failed|accepted|rejected|enabled|disabled|optional|hidden|x+|<[\w -]+>"
    rb"|\{\{.*|(?:env|file|pass):.*"
    rb"|\$(?-i:[A-Z_][A-Z_\d]*|[a-z_]+)|\$[({].*|.*\$(?:\((?-i:[a-z]+)(?:[\s)]|\Z)|\{\w+\}).*"
    rb"|`.*|%[-\d.]*[sdqx].*|\(.*[%*+].*\)\$?|(?-i:--[a-z][a-z-]*(?:=.*)?)"
    rb"|(?:\.{0,2}|~|\$\w+)/(?-i:\.?[a-z]+)(?:[/.].*)?|REDACTED\d+x*",
    re.I | re.S,
)
# The code before a literal: `token =`, `["token"] ==`, `token = os.getenv("T") or`, `setenv("TOKEN",`.
_LUA_ASSIGNS = re.compile(
    rb"""(?<![\w-])(?P<key>[\w-]++)(?:["']\])?\s*(?:<const>\s*)?(?:(?P<compares>[=~]=)|=(?:[^\n=]*\bor)?)\s*\Z"""
    rb"""|(?:setenv|header)\w*\(\s*["'](?P<argument>[\w-]+)["']\s*,\s*\Z"""
)
# The code before a literal in `local user, password = "bob", "…"`.
_LUA_ITEM = rb"""(?:"[^"\n]*"|'[^'\n]*'|[\w.]+)\s*,\s*"""
_LUA_ASSIGNS_SEVERAL = re.compile(
    rb"(?:\b(?P<local>local) +|(?:\A|[\n;)]|\b(?:then|do|else)\b)[ \t]*)"
    rb"(?P<names>[\w.]+(?: *, *[\w.]+)+) *=\s*(?P<items>(?:" + _LUA_ITEM + rb")*)\Z"
)
_KEY_FILE = re.compile(rb"\.(key|pem|p12|keytab)$|(^|/)id_(rsa|ecdsa|ed25519)$")
_PGPASS_LINE = re.compile(rb"^(?:[^:\n#]*:){4}([^\r\n]+)", re.M)
_URL_USER = rb"""://[^\s/:\["']{0,80}:(?!\d{1,5}[/?,])"""
_SHAPES = (
    (
        "a private key",
        rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n|[\w-]+: [^\n\\]*)*+((?:[A-Za-z0-9+/=\s]|\\n){16,})",
    ),
    ("a JSON web token", rb"(eyJ[\w-]{5,1000}+\.[\w-]{5,}\.[\w-]*)"),
    # The password ends at the first "@" that a full host name follows, or else at the last "@".
    ("a password in a URL", _URL_USER + rb"""([^\s"']{1,200}?)@[\w-]++(?:\.[\w-]++)++(?![^\s/:?,;"'\\])"""),
    ("a password in a URL", _URL_USER + rb"""([^\s"']{1,200})@(?!sha256:)"""),
    ("a token in a URL", rb"https?://((?=[\w-]*\d)(?=[\w-]*[A-Z])[\w-]{15,200})@"),
    ("a password in a .netrc entry", rb"login[ \t]+\S+\s+password[ \t]+([^\s\"'\\]+)"),
    ("a password in an SQL statement", rb"(?:IDENTIFIED BY|identified by|PASSWORD) \\?'([^'\n\\]+)"),
    ("a password hash", rb"(\$(?:[156y]|2[aby]|apr1)\$[\w./$=]{16,})"),
    ("a MUNGE credential", rb"MUNGE:([A-Za-z0-9+/=]{16,})"),
    ("a webhook's address", rb"hooks\.slack\.com/services/([\w/]{16,})"),
    ("a bearer token", rb"Bearer ((?=[\w.~+/-]*(?:[\d_-]|[a-z][A-Z]))[\w.~+/-]{6,}=*)"),
    (
        "a vendor's token",
        rb"\b((?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|xox[abprs]-|[sr]k[-_]|hf_|hv[sb]\.|A[KS]IA|AIza|npm_"
        rb"|pypi-|ya29\.|dckr_pat_|nvapi-)(?![a-z]+[_-][a-z_-]+\b)[\w-]{16,})",
    ),
)
_COMPILED_SHAPES = [(why, re.compile(pattern)) for why, pattern in _SHAPES]
_OUTSIDE_ESCAPE = rb"(?:(?<=\\[nt])|(?<!\\)(?<!\\x)(?<!\\x[0-9a-f]))"
_RUN = re.compile(_OUTSIDE_ESCAPE + rb"[A-Za-z0-9+/_-]{20,}(?:={1,2}(?![\w=])|\"?\xe2\x80\xa6)?")
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_SLUID = re.compile(rb"(?<![A-Za-z0-9])s[0-9A-Z]{13}(?![A-Za-z0-9])")  # Slurm's id for one run of a job.
_CHARACTER_CLASS_CHANGE = re.compile(rb"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_ESCAPE = re.compile(rb"""\\([\\"'/])""")


def is_lua(name: str) -> bool:
    return re.search(r"\.lua(\.\w+)?$", name, re.I) is not None


def in_text(text: bytes) -> SecretMatches:
    done = 0
    for word in _KEY_WORD.finditer(text.lower()):
        if word.start() >= done and (pair := _PAIR.match(text, word.start())):
            done = pair.end("key")
            yield from _in_pair(text, pair)
    for password, tool, offset in command_passwords(text):
        yield from _if_plausible(password, f"a password for {tool}", offset)
    yield from _token_shaped(text)


def _in_pair(text: bytes, pair: re.Match[bytes]) -> SecretMatches:
    prefix = _KEY_START.search(text, max(pair.start() - 60, 0), pair.start())
    assert prefix
    key, sign, bare = prefix[1] + pair["key"], pair["sign"].strip(), pair["bare"]
    if not _key_strength(key):
        return
    value = bare.rstrip(b".:") if bare else _ESCAPE.sub(rb"\1", pair["inner"] or pair["double"] or b"")
    value = value or pair["single"] or b""
    is_sentence = not sign and not key.startswith(b"--")
    if is_sentence and (key == b"passwd" or not re.fullmatch(rb"(?=.*\d)[^\s=]{8,}", value)):
        return  # Unlike "using token 7f3a9c1e", "token expired" and "getent passwd bob12345" have no secret.
    yield from under_key(key, _unquoted_value(text, pair, key, value) if bare else value, pair.start())


def _unquoted_value(text: bytes, pair: re.Match[bytes], key: bytes, value: bytes) -> bytes:
    """Return the value of a pair without quotes, or b"" if the text after the key is not its value."""
    start, sign = pair.start("bare"), pair["sign"].strip()
    if _is_authorization(key) and not pair["scheme"] and (header := _ANY_SCHEME.match(text, start)):
        is_quoted = text.endswith((b"'" + key, b'"' + key), 0, pair.end("key"))
        if is_quoted or looks_like_credential(header[1]):
            return header[1]
    inner = _PAIR.match(text, start)
    if inner and inner["sign"].strip() and pair["sign"] != b"=":
        # In "Cookie: session=abc", the value is abc. In "bad token: secret=abc", the inner pair finds it.
        is_cookie = key.lower().endswith(b"cookie") and not _key_strength(inner["key"])
        return (inner["bare"] or b"") if is_cookie else b""
    if text.endswith(b"'" + key, 0, pair.end("key")) and (whole := _QUOTED_REST.match(text, start)):
        return whole[0]  # Inside a shell's quotes, punctuation does not end the value.
    if (value.startswith(b"-") and not sign) or re.match(rb"[a-z_.:]+[(\[]", text[start : pair.end() + 1]):
        return b""  # This is the next option, or code such as "token = read(file)".
    is_word = sign == b":" and not pair["scheme"] and re.fullmatch(rb"[A-Za-z][a-z]*", value)
    ordinals = (b"first ", b"second ", b"third ", b"last ", b"final ", b"next ", b"this ")
    is_numbered_pass = key == b"pass" and text[max(pair.start() - 8, 0) : pair.start()].lower().endswith(
        ordinals
    )
    if is_word and (is_parser_token(key) or is_numbered_pass or not _VALUE_END.match(text, pair.end())):
        return b""  # This is prose, such as "token: expired" or "password: must be longer".
    return value


def _is_authorization(key: bytes) -> bool:
    return key.lower().endswith(b"authorization")


def in_settings(name: bytes, content: bytes) -> SecretMatches:
    """Search a file that is neither Lua nor valid YAML."""
    file_name = name.rpartition(b"/")[2]
    why = f"the content of {name.decode(errors='replace')}"
    if file_name.endswith(b"pgpass"):
        for match in _PGPASS_LINE.finditer(content):
            yield from _if_plausible(match[1], why, match.start())
    elif _KEY_FILE.search(file_name) or (_key_strength(file_name) == "certain" and len(content.split()) == 1):
        # A PEM file keeps its structure, because `in_text` finds the lines of its key.
        yield from () if b"-----BEGIN " in content else _if_plausible(content.strip(), why, 0)
    for match in _SETTING.finditer(content):
        value = match["word"] or match["rest"].partition(b" #")[0]
        yield from under_key(match["key"], value.removesuffix(b";"), match.start("key"))
    yield from in_text(content)


def in_lua_literal(code_before: bytes, literal: bytes) -> SecretMatches:
    """Yield the literal if the code before it stores it under, or compares it with, a secret's name."""
    if several := _LUA_ASSIGNS_SEVERAL.search(code_before):
        names, position = (
            re.findall(rb"[\w.]+", several["names"]),
            len(re.findall(_LUA_ITEM, several["items"])),
        )
        for name in names[position : position + 1]:
            yield from under_key(name, literal, 0)
        # Otherwise the names may be the items of a table, and the last one is an ordinary key.
        if several["local"] or b"." in names[-1]:
            return
    if assigns := _LUA_ASSIGNS.search(code_before):
        key = assigns["key"] or assigns["argument"]
        if not (assigns["compares"] and is_parser_token(key)) or looks_like_credential(literal):
            yield from under_key(key, literal, 0)


def in_snapshot(name: bytes, quoted: bytes) -> SecretMatches:
    """Yield a Lua string from an event, if the name of its variable or field suggests a secret."""
    if _key_strength(key := name.strip(b'[]"')):
        text = re.sub(rb"(\\[rn])+$", b"", quoted.removeprefix(b'"').removesuffix(b'"'))
        yield from under_key(key, _ESCAPE.sub(rb"\1", text), 0)


def under_key(key: bytes, value: bytes, offset: int) -> SecretMatches:
    """Yield the value if the key's name suggests a secret."""
    if not (strength := _key_strength(key)):
        return
    value = re.sub(b"^" + _SCHEME, b"", value.strip(), flags=re.I)
    is_folder = key.lower().endswith(b"pwd") and value.startswith(b"/")
    if not is_folder and b"\n" not in value and (strength == "certain" or looks_like_credential(value)):
        for match in _if_plausible(value, f"the value of {key.decode(errors='replace')}", offset):
            yield match._replace(key=key)


@lru_cache(maxsize=4096)
def _key_strength(key: bytes) -> Literal["certain", "possible"] | None:
    if _METADATA_KEY.search(key):
        return None
    return (
        "certain" if _SECRET_NAME.search(key) else "possible" if _POSSIBLY_SECRET_NAME.search(key) else None
    )


def is_parser_token(key: bytes) -> bool:
    """Return whether the name is one that scripts also use for a word of the text that they split."""
    return bool(re.fullmatch(rb"(?:(?:next|last|prev|previous|first|cur|current)_?)?tokens?", key, re.I))


def looks_like_credential(value: bytes) -> bool:
    """Return whether the value mixes letters, digits and case in a way that names and options do not."""
    if len(value) < 8 or re.search(rb"^[-#/]|[\s:=,]\w", value):
        return False
    return len(_CHARACTER_CLASS_CHANGE.findall(value)) >= 2 or bool(re.search(rb"[A-Za-z]{4}\d{3}", value))


def _if_plausible(value: bytes, why: str, offset: int) -> SecretMatches:
    if len(value) >= 4 and not _NOT_A_SECRET.fullmatch(value):
        yield SecretMatch(value, why, offset)


def _token_shaped(text: bytes) -> SecretMatches:
    for why, shape in _COMPILED_SHAPES:
        matches = list(shape.finditer(text))
        for match in matches:
            for line in re.split(rb"\s*(?:\n|\\n)\s*", match[1].strip()):
                yield from _if_plausible(line, why, match.start(1))
        if matches:  # The matches are blanked, so that their parts are not reported as further secrets.
            text = shape.sub(lambda match: match[0].replace(match[1], b" " * len(match[1])), text)
    for match in _RUN.finditer(text):
        if not text.endswith((b"sha256:", b"commit "), 0, match.start()):
            yield from (
                SecretMatch(value, why, match.start(), is_guess=True) for value, why in _in_run(match[0])
            )


@lru_cache(maxsize=4096)
def _in_run(run: bytes) -> list[tuple[bytes, str]]:
    if b"REDACTED" in run:
        return []
    if uuid := _UUID.search(run):
        return [] if run[: uuid.start()].endswith((b"GPU-", b"MIG-")) else [(uuid[0], "a UUID")]
    whole = not _NOT_A_SECRET.fullmatch(run) and looks_random(run)
    return [
        (piece, "shaped like a token")
        for piece in ([run] if whole else filter(looks_random, run.split(b"/")))
    ]


def looks_random(run: bytes) -> bool:
    """Return whether the text alternates between digits, lower case and upper case as often as a token."""
    run = _SLUID.sub(b"", run)
    longest = max(re.split(rb"[/_+-]", run), key=len)
    if len(run) < 20 or len(longest) < 10:
        return False
    if re.fullmatch(rb"[0-9a-fA-F]{32,}", longest):
        return len(set(longest)) > 4
    changes = len(_CHARACTER_CLASS_CHANGE.findall(run))
    if not re.search(rb"\d", run):
        return changes >= max(7, len(run) / 5)
    return changes >= max(5, len(run) / 5)
