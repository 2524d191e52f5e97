"""Ask as the agent does, through the plugin's own file."""

import json
import runpy
import sys
from types import SimpleNamespace
from unittest import mock

from plugins.module_utils._engine.store.hermes import plugin


def tool_of(home, serving=None):
    """What the plugin of `home` registers, in a Hermes whose turn belongs to the profile `serving`."""
    registered = {}
    context = SimpleNamespace(register_tool=registered.update)
    runpy.run_path(str(home.folder / "plugins" / plugin.NAME / "__init__.py"))["register"](context)

    def inside_hermes(function):
        def call(*arguments):
            hermes = SimpleNamespace(get_hermes_home=lambda: (serving or home).folder)
            with mock.patch.dict(sys.modules, hermes_constants=hermes):
                return function(*arguments)

        return call

    search = inside_hermes(registered["handler"])
    return SimpleNamespace(
        is_offered=inside_hermes(registered["check_fn"]), ask=lambda **given: json.loads(search(given))
    )
