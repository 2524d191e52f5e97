import pytest

from tests.support.booted import booted


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("host")) as host:
        yield host
