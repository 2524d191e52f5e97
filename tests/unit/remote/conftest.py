import pytest

from plugins.module_utils._engine.store.remote import repository as repositories
from tests.support.remotes import VERSIONS, Repository


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(repositories, "LOCK_SECONDS", 1)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture(params=VERSIONS)
def either(request, tmp_path):
    return Repository(tmp_path / "repository", request.param)
