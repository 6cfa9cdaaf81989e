import pytest

from tests.server.client import Client


@pytest.fixture(scope="session")
def engine():
    client = Client()
    yield client
    client.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Windows on one screen take the focus from each other, so their tests share one worker."""
    for item in items:
        if "qtbot" in item.fixturenames or "qapp" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("screen"))
