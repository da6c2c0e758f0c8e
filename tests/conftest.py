import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def client():
    """The application with default settings, called in this process."""
    from starlette.testclient import TestClient

    from service.app import create_app
    from service.settings import Settings

    with TestClient(create_app(Settings(log_level="error"))) as client:
        yield client


@pytest.fixture(scope="session")
def server():
    """The base URL of a real server with default settings."""
    from tests.servers import running

    with running() as started:
        yield started.url
