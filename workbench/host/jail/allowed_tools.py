"""The ordinary Unix tools that a real shell may use."""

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


def tool_name(word: str) -> str:
    """`sleep` for /bin/sleep. A path elsewhere stays as it is."""
    folder, _, name = word.rpartition("/")
    return name if folder in SYSTEM_FOLDERS else word
