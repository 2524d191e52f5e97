import pytest

from plugins.module_utils._engine.host.schedule import crontab
from tests.support.remotes import VERSIONS, Repository


@pytest.fixture
def repository(request, tmp_path):
    return Repository(tmp_path / "repository", getattr(request, "param", VERSIONS[0]))


@pytest.fixture
def no_real_crontab(monkeypatch):
    monkeypatch.setattr(crontab, "require", lambda _home: None)
    monkeypatch.setattr(crontab, "doubt", lambda: None)
    monkeypatch.setattr(crontab, "changes", lambda *_arguments: [])
