"""Recognises secrets: the values of keys with names such as "password", and text that looks like a token."""

import re
from collections.abc import Iterator

SecretMatches = Iterator[tuple[bytes, str]]  # Values, each with the reason.

_WORD = (
    rb"token|secret|passw(?:or)?d|passphrase|(?<!by)(?<!com)pass(?![a-z])|credential|cookie|jwt|authorization"
    rb"|(?:api|access|private|auth|licen[cs]e|signing|session|ssh|master|encryption|service|app|client)[_.-]?key"
)
_KEY = rb"(?P<key>(?:" + _WORD + rb")[\w.-]{0,30})"
_SECRET_NAME = re.compile(_KEY, re.I)
# A key such as `token_file` describes a secret, but its value is not one.
_METADATA_KEY = re.compile(
    rb"(file|path|dir|name|env|var|ur[il]|endpoint|type|len|length|size|count|timeout|ttl|lifetime|expir\w*"
    rb"|cmd|command|format|fmt|pattern|prefix|header|\.lua|\.yaml|\.conf|\.sh)$",
    re.I,
)
_QUOTED = rb"""\\"(?P<inner>[^"\\\n]+)\\"|"(?P<double>(?:[^"\\\n]|\\.)+)"|'(?P<single>[^'\n]+)'"""
_BARE = rb"""(?P<bare>[^\s"'`,;&|<>()\[\]{}\\]+)"""
_PAIR = re.compile(
    _KEY + rb"""(?=(?:\\?["'])?\]?(?P<sign>[ \t]*(?:=>|[:=])[ \t]*|[ \t]+)(?:(?:Bearer|Basic|Token)[ ])?"""
    rb"(?:" + _QUOTED + rb"|" + _BARE + rb"))",
    re.I,
)
_OPTION = re.compile(rb"--[\w-]{0,30}$")
# In a file, a value may contain spaces or punctuation, or be on the next line.
_SETTING = re.compile(
    rb"^[ \t-]*(?:export )?[\w./-]{0,80}?" + _KEY + rb"""[ \t]*(?:=[ \t]*(?P<word>[^\s"']\S*)"""
    rb"""|:[ \t]+(?:[|>][+-]?[ \t]*\r?\n[ \t]*)?(?P<rest>[^\s"'#\[{&*][^\r\n]*))""",
    re.I | re.M,
)
# resources.yaml's form: `{name: token, value: abc}`, in either order, on one line or two.
_NAME = rb"""name["']?:[ \t]*["']?(?P<key>[\w.-]{1,80})["']?"""
_VALUE = rb"""value["']?:[ \t]*(?:""" + _QUOTED + rb"""|(?P<bare>[^\s"'][^,}\r\n]*))"""
_BETWEEN = rb"""(?:[ \t]*#[^\n]*)?[\s,]+["']?"""
_NAMED_VALUES = (re.compile(_NAME + _BETWEEN + _VALUE), re.compile(_VALUE + _BETWEEN + _NAME))
_NOT_A_SECRET = re.compile(
    rb"nil|true|false|none|null|unset|table|string|function|local|return|then|else|bearer|basic|\d{1,5}|\W+"
    rb"|\$[A-Z_]+|\$[({].*|%[-\d.]*[sdqx].*|\(.*[%*+].*\)\$?|(?:\.{0,2}|~)/(?-i:[a-z]+)[/.].*|REDACTED\d+x*",
    re.I | re.S,
)
_LUA_TEXT = re.compile(
    rb"""--\[(=*)\[(?P<block>.*?)(?:\]\1\]|\Z)|--(?P<comment>[^\n]*)|\[(=*)\[(?P<long>.*?)(?:\]\4\]|\Z)"""
    rb"""|"(?P<double>(?:[^"\\\n]|\\.)*)"?|'(?P<single>(?:[^'\\\n]|\\.)*)'?""",
    re.S,
)
# The code before a literal: `token =`, `["token"] ==`, `token = os.getenv("T") or`.
_LUA_ASSIGNS = re.compile(_KEY + rb"""(?:["']\])?\s*(?:<const>\s*)?[=~]?=(?:[^\n=]*\bor)?\s*\Z""", re.I)
_KEY_FILE = re.compile(rb"\.(key|pem|p12|keytab)$|(^|/)id_(rsa|ecdsa|ed25519)$")
_SHAPES = (
    ("a private key", re.compile(rb"PRIVATE KEY-----(?:\s|\\n)*([A-Za-z0-9+/=\s]{16,})")),
    ("a JSON web token", re.compile(rb"(eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*)")),
    ("a password in a URL", re.compile(rb"://[^\s/:@]{0,80}:([^\s/@\"']{1,200})@")),
    ("a password after -u", re.compile(rb"""curl [^\n]{0,200}?(?:-u|--user) ["']?[\w.@-]+:([^\s"']+)""")),
    ("a bearer token", re.compile(rb"Bearer ((?=[\w.~+/-]*[\d_-])[\w.~+/-]{6,}=*)")),
    (
        "a vendor's token",
        re.compile(
            rb"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|[sr]k[-_]|hf_|hvs\.|AKIA|AIza)[\w-]{16,})"
        ),
    ),
)
_OUTSIDE_ESCAPE = rb"(?:(?<=\\[nt])|(?<!\\)(?<!\\x)(?<!\\x[0-9a-f]))"
_RUN = re.compile(_OUTSIDE_ESCAPE + rb"[A-Za-z0-9+/_-]{20,}(?:={1,2}(?![\w=])|\"?\xe2\x80\xa6)?")
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_SLUID = re.compile(rb"(?<![A-Za-z0-9])s[0-9A-Z]{13}(?![A-Za-z0-9])")  # Slurm's id for one run of a job.
_CHARACTER_CLASS_CHANGE = re.compile(rb"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_ESCAPE = re.compile(rb"""\\([\\"'/])""")


def is_lua(name: str) -> bool:
    return re.search(r"\.lua(\.\w+)?$", name, re.I) is not None


def in_text(text: bytes) -> SecretMatches:
    for match in _PAIR.finditer(text):
        bare, sign = match["bare"], match["sign"].strip()
        value = _value_of(match)
        if bare and (inner := _PAIR.match(text, match.start("bare"))) and inner["sign"].strip():
            continue  # "bad token: secret=abc"
        if not sign and not _OPTION.search(text, max(match.start() - 32, 0), match.start()):
            # "using token 7f3a9c1e", but not "token expired".
            if len(value) < 8 or not re.search(rb"\d", value) or re.search(rb"[\s=]", value):
                continue
        elif bare and (bare.startswith(b"-") or (sign == b":" and bare.rstrip(b".").isalpha())):
            continue  # The next option, or prose such as "token: expired".
        yield from under_key(match["key"], bare.rstrip(b".:") if bare else value)
    yield from _token_shaped(text)


def in_file(name: str, content: bytes) -> SecretMatches:
    if is_lua(name):
        yield from _in_lua(content)
        return
    file_name = name.rpartition("/")[2].encode(errors="replace")
    if _KEY_FILE.search(file_name) or (_is_secret_name(file_name) and len(content.split()) == 1):
        yield from _if_plausible(content.strip(), f"the content of {name}")
    for match in _SETTING.finditer(content):
        yield from under_key(match["key"], match["word"] or match["rest"].partition(b" #")[0])
    for pattern in _NAMED_VALUES:
        for match in pattern.finditer(content):
            yield from under_key(match["key"], _value_of(match).partition(b" #")[0])
    yield from in_text(content)


def _value_of(match: re.Match[bytes]) -> bytes:
    return match["bare"] or match["inner"] or match["double"] or match["single"]


def under_key(key: bytes, raw_value: bytes) -> SecretMatches:
    """Yield the value if the key's name suggests a secret. The value may still contain escapes."""
    if _is_secret_name(key):
        value = re.sub(rb"^(Bearer|Basic) |(\\[rn])+$", b"", raw_value.strip())
        yield from _if_plausible(_ESCAPE.sub(rb"\1", value), f"the value of {key.decode(errors='replace')}")


def _is_secret_name(key: bytes) -> bool:
    return bool(_SECRET_NAME.search(key)) and not _METADATA_KEY.search(key)


def _if_plausible(value: bytes, reason: str) -> SecretMatches:
    if len(value) >= 4 and not _NOT_A_SECRET.fullmatch(value):
        yield value, reason


def _in_lua(source: bytes) -> SecretMatches:
    """Search only literals and comments, because the value in `token = read(file)` is code."""
    for match in _LUA_TEXT.finditer(source):
        literal = match["double"] or match["single"] or match["long"]
        if literal and (assigns := _LUA_ASSIGNS.search(source, max(match.start() - 160, 0), match.start())):
            yield from under_key(assigns["key"], literal)
        yield from in_text(literal or match["block"] or match["comment"] or b"")


def _token_shaped(text: bytes) -> SecretMatches:
    for reason, shape in _SHAPES:
        for match in shape.finditer(text):
            for line in match[1].split():
                yield from _if_plausible(line, reason)
        # The match is removed, so that its parts are not reported as further secrets.
        text = shape.sub(lambda match: match[0].replace(match[1], b" "), text)
    for run in _RUN.findall(text):
        if b"REDACTED" in run:
            continue
        if uuid := _UUID.search(run):
            if not run[: uuid.start()].endswith((b"GPU-", b"MIG-")):
                yield uuid[0], "a UUID"
            continue
        whole = not _NOT_A_SECRET.fullmatch(run) and _looks_random(run)
        for piece in [run] if whole else filter(_looks_random, run.split(b"/")):
            yield piece, "shaped like a token"


def _looks_random(run: bytes) -> bool:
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
