import pytest

from plugins.module_utils._engine.host.schedule import crontab
from tests.support.remotes import Repository


@pytest.fixture
def repository(request, tmp_path):
    return Repository(tmp_path / "repository", getattr(request, "param", "0.14"))


@pytest.fixture
def no_real_crontab(monkeypatch):
    monkeypatch.setattr(crontab, "require", lambda _home: None)
    monkeypatch.setattr(crontab, "doubt", lambda: None)
    monkeypatch.setattr(crontab, "changes", lambda *_arguments: [])
