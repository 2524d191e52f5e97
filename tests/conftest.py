import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import macos as simulated  # noqa: E402
from tests.support.homes import SCHEMAS, Home  # noqa: E402


@pytest.fixture(autouse=True)
def away_from_real_homes(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("HERMES_HOME", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture
def newest(tmp_path):
    return Home(tmp_path / "home", 31)


@pytest.fixture(params=[*SCHEMAS, 33])
def any_home(request, tmp_path):
    return Home(tmp_path / "home", request.param)


@pytest.fixture(params=SCHEMAS)
def sample(request, tmp_path):
    return Home(tmp_path / "home", request.param, sample=True)


@pytest.fixture
def public_path():
    """A scratch folder that other accounts can enter, unlike tmp_path."""
    path = Path(tempfile.mkdtemp(prefix="hermes-test-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def macos_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("macos")
    simulated.lay_out_programs(root)
    return root


@pytest.fixture
def macos(macos_root, monkeypatch):
    """To try any test of the engine under it: pytest -o usefixtures=macos"""
    simulated.simulate(monkeypatch, macos_root)
    return macos_root
