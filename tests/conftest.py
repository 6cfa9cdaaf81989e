import pytest

from tests.server.client import Client


@pytest.fixture(scope="session")
def engine():
    client = Client()
    yield client
    client.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run all GUI tests in one pytest worker, because windows on one screen steal each other's focus."""
    for item in items:
        if "qtbot" in item.fixturenames or "qapp" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("screen"))
