"""A program in the jail cannot reach the user's kernel keys."""

import errno
import os
import shutil

import pytest

from tests.host.harness import HostHarness, needs_jail
from workbench.host.jail.kernel_keys import KEY_SYSTEM_CALLS


@needs_jail
@pytest.mark.skipif(not shutil.which("perl"), reason="Perl is not installed.")
@pytest.mark.parametrize(("offset", "is_refused"), [(0, True), (1, True), (2, True), (3, False)])
def test_only_the_system_calls_for_keys_are_refused(offset, is_refused):
    number = KEY_SYSTEM_CALLS[os.uname().machine].add_key + offset
    # The arguments are invalid, so a call that reaches the kernel fails with another error.
    line = f"/.workbench/usr/bin/perl -e 'syscall({number}, -1, -1, -1, -1, -1); print $! + 0'"
    harness = HostHarness("", {"probe.sh": f"#!/bin/sh\n{line}\n"})
    assert (int(harness.output_of("/etc/slurm/probe.sh")) == errno.ENOSYS) == is_refused
