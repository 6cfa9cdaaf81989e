"""Keeps programs in the jail away from the user's kernel keys, such as Kerberos tickets.

Namespaces do not hide these keys, so a seccomp filter refuses the three system calls that reach them.
"""

import errno
import struct
from typing import NamedTuple


class KeySystemCalls(NamedTuple):
    """The numbers that one processor type uses. add_key, request_key and keyctl follow each other."""

    architecture: int  # The AUDIT_ARCH value.
    add_key: int

    @property
    def keyctl(self) -> int:
        return self.add_key + 2


KEY_SYSTEM_CALLS = {
    "x86_64": KeySystemCalls(0xC000003E, 248),
    "aarch64": KeySystemCalls(0xC00000B7, 217),
    "riscv64": KeySystemCalls(0xC00000F3, 217),
    "ppc64le": KeySystemCalls(0xC0000015, 269),
    "s390x": KeySystemCalls(0x80000016, 278),
}

_LOAD, _IF_EQUAL, _IF_GREATER, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x25, 0x35, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET = 0, 4
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS
_FIRST_X32_NUMBER = 0x40000000


def seccomp_filter(calls: KeySystemCalls) -> bytes:
    """Return the BPF program. It also refuses all 32-bit system calls, because they have other numbers."""
    # An instruction has an operation, how many instructions to skip if true and if false, and a value.
    program = (
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_IF_EQUAL, 0, 4, calls.architecture),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        (_IF_AT_LEAST, 2, 0, _FIRST_X32_NUMBER),
        (_IF_GREATER, 2, 0, calls.keyctl),
        (_IF_AT_LEAST, 0, 1, calls.add_key),
        (_RETURN, 0, 0, _REFUSE),
        (_RETURN, 0, 0, _ALLOW),
    )
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
