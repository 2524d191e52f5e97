"""Enough of an IRC server, on loopback, for people to chat with a real gateway."""

import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

from .gateway import wait_for


class _Handler(StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            for line in self.rfile:
                if line.startswith(b"USER "):
                    self.wfile.write(b":server 001 hermes :Welcome\r\n")
                elif line.startswith(b"JOIN "):
                    self.server.to_hermes = self.wfile
                self.server.heard.append(line.decode())


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.heard, self.to_hermes = [], None
        self.variables = {
            "IRC_SERVER": "127.0.0.1",
            "IRC_PORT": str(self.server_address[1]),
            "IRC_USE_TLS": "false",
            "IRC_NICKNAME": "hermes",
            "IRC_CHANNEL": "#home",
            "IRC_ALLOW_ALL_USERS": "true",
        }

    def say(self, person, text, until):
        """Send a direct message, and wait for a reply that has `until`."""
        wait_for(lambda: self.to_hermes, "the gateway to join")
        self.heard.clear()
        self.to_hermes.write(f":{person}!{person}@localhost PRIVMSG hermes :{text}\r\n".encode())
        wait_for(lambda: any(until in line for line in self.heard), f"a reply to {person}")


@contextmanager
def irc_server():
    with _Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
