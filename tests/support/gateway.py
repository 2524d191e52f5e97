"""A real Hermes gateway on loopback, with a stand-in model."""

import http.client
import json
import os
import signal
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress

from tools import hermes_envs

from .model_server import model_server

KEY = "a-key-for-the-test-gateway-0123456789"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def configure(home, model):
    """Returns the environment for Hermes. Whatever it tries to fetch goes to a closed port on loopback."""
    settings = {
        "model": {"provider": "custom", "base_url": model.url, "default": "stub", "context_length": 128000},
        "security": {"tirith_enabled": False},
    }
    home.write("config.yaml", json.dumps(settings))
    nowhere = f"http://127.0.0.1:{free_port()}"
    return {
        **hermes_envs.environment(home.folder),
        "HTTP_PROXY": nowhere,
        "HTTPS_PROXY": nowhere,
        "NO_PROXY": "127.0.0.1,localhost",
    }


class Gateway:
    def __init__(self, process, port, model):
        self.pid, self.port, self.model = process.pid, port, model

    def ask(self, method, path, body=None, **headers):
        """The status and the text of the API's answer."""
        headers.update({"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"})
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)) as connection:
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def turn(self, session, text):
        body = {"messages": [{"role": "user", "content": text}]}
        status, answer = self.ask("POST", "/v1/chat/completions", body, **{"X-Hermes-Session-Id": session})
        assert status == 200, answer


@contextmanager
def gateway(home, **variables):
    port = free_port()
    with (
        model_server(lambda request: f"reply to {request['messages'][-1]['content']}") as model,
        home.write("gateway.out", "").open("w") as log,
    ):
        home.write(".env", f"API_SERVER_KEY={KEY}\nAPI_SERVER_PORT={port}\n")
        command = [hermes_envs.python(home.schema).with_name("hermes"), "gateway", "run"]
        with subprocess.Popen(
            command,
            env={**configure(home, model), **variables},
            cwd=home.folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process:
            try:
                wait_for(lambda: listens(port) or process.poll() is not None, "the gateway")
                assert process.poll() is None, (home.folder / "gateway.out").read_text()
                yield Gateway(process, port, model)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
