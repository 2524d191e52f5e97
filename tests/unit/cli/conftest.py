import pytest

from plugins.module_utils._engine.host.schedule import crontab as real_crontab
from tests.support import console
from tests.support.homes import Home


@pytest.fixture(autouse=True)
def crontab(tmp_path, monkeypatch):
    monkeypatch.setattr(real_crontab, "doubt", lambda: None)
    return console.fake_crontab(tmp_path / "bin", monkeypatch)


@pytest.fixture
def home(tmp_path):
    """Where Hermes has it by default."""
    return Home(tmp_path / ".hermes")


@pytest.fixture
def chats(home):
    home.add("20260221_aaa111", 100, title="Lighthouse", messages=["who keeps the lighthouse?", "The walrus does."])
    home.add("20260221_aab222", 70, title="Tides")
    home.add("20260531_ccc333", 1, title="Today")
    return home
