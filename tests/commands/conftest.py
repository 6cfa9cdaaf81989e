import pytest

from tests.commands.terminal import Terminal


@pytest.fixture
def terminal_for():
    opened = []

    def open_terminal(*args, **options):
        opened.append(Terminal(*args, **options))
        return opened[-1]

    yield open_terminal
    for terminal in opened:
        terminal.sim.close()


@pytest.fixture
def terminal(terminal_for):
    return terminal_for()
