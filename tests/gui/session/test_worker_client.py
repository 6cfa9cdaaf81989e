import sys

import pytest

from workbench.gui.session.worker_client import WorkerClient
from workbench.worker.protocol import LintReport, LintRequest

# The comment makes the request larger than a pipe.
FILES = {"module.lua": b"--" + b"x" * 300_000 + b"\nreturn return"}
REQUEST = LintRequest(list(FILES), FILES, (), "5.4", lua_files=tuple(FILES))


@pytest.fixture
def client(qtbot):
    client = WorkerClient("lint", LintReport)
    yield client
    client.close()


def lines_with_problems(qtbot, client):
    with qtbot.waitSignal(client.received, timeout=60_000) as received:
        client.send(REQUEST)
    return [problem.line for problem in received.args[0]["module.lua"]]


def test_a_process_that_died_is_replaced_at_the_next_request(qtbot, client):
    assert lines_with_problems(qtbot, client) == [2]
    with qtbot.waitSignal(client.died, timeout=60_000):
        client.process.kill()
    assert lines_with_problems(qtbot, client) == [2]


def test_a_process_that_cannot_start_is_reported_as_dead(qtbot, client, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with qtbot.waitSignal(client.died):
        client.send(REQUEST)
    assert client.process is None
