"""A host gets the whole engine, since that loads many of its files on demand."""

import zipfile

from tests.support.playbooks import play
from tools import hermes_envs
from tools.hermes_envs import ROOT


def test_a_modules_payload_holds_the_whole_engine(home, tmp_path):
    play(tmp_path, "maintain.yml", homes=[home], schedule="hermes", python=str(hermes_envs.python()))
    with zipfile.ZipFile(home.folder / "maintenance/runner.pyz") as runner:  # made on the host, from the payload
        shipped = {name.partition("/")[2] for name in runner.namelist()} - {""}
    engine = ROOT / "plugins/module_utils/_engine"
    assert shipped == {str(path.relative_to(engine)) for path in engine.rglob("*.py")}
