import gc
import os
import signal
import time

import pytest

from workbench.worker.supervisor import Supervisor, call_in_fork

LARGER_THAN_A_PIPE = b"x" * 3_000_000


def echo(channel):
    for message in channel:
        channel.send(message)


def test_large_messages_in_both_directions_do_not_deadlock():
    sent, received = [LARGER_THAN_A_PIPE, b"", LARGER_THAN_A_PIPE + b"y"], []
    with Supervisor(report_type=bytes, request_type=bytes) as supervisor:
        supervisor.start(echo)
        for message in sent:
            supervisor.channel.send(message)
        while len(received) < len(sent):
            received += supervisor.channel.receive()
    assert received == sent


def test_the_last_message_and_the_status_of_a_dead_child_are_reported():
    def crash(channel):
        channel.send("last")
        os.kill(os.getpid(), signal.SIGTERM)

    with Supervisor(report_type=str) as supervisor:
        supervisor.start(crash)
        supervisor.channel.send(LARGER_THAN_A_PIPE)
        assert supervisor.channel.receive() == ["last"]
        with pytest.raises(EOFError):
            supervisor.channel.receive()
        assert (supervisor.stop(), supervisor.has_child) == (-signal.SIGTERM, False)


def test_neither_a_replaced_child_nor_the_last_one_is_left_behind():
    def hang(channel):
        channel.send(os.getpid())
        signal.pause()

    pids = []
    with Supervisor(report_type=int) as supervisor:
        for _ in range(2):
            supervisor.start(hang)
            pids += supervisor.channel.receive()
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_garbage_collection_does_not_count_against_the_cpu_limit():
    class Slow:
        def __del__(self):
            until = time.process_time() + 1
            while time.process_time() < until:
                pass

    def collect_then(work):
        garbage = Slow()
        garbage.cycle = garbage
        del garbage
        gc.collect()
        return work()

    assert call_in_fork(lambda: collect_then(lambda: 7), int, 0.5) == 7
    assert call_in_fork(lambda: collect_then(lambda: sum(range(10**12))), int, 0.5) is None
