import pytest

from tests.engine.client import Client


@pytest.fixture(scope="session")
def engine():
    client = Client()
    yield client
    client.close()
