"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_arguments):
        pass

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if not self.path.endswith(("/chat/completions", "/embeddings")):
            return self.send_error(404)
        request = json.loads(raw)
        self.server.bodies.append(raw)
        self.server.keys.append(self.headers.get("Authorization"))
        answer = self.server.answer(request)
        status, text, finish = answer if isinstance(answer, tuple) else (200, answer, "stop")
        message = {"role": "assistant", "content": text}
        if finish == "tool_calls":
            calls = [
                {
                    "index": at,
                    "id": f"call{len(self.server.bodies)}x{at}",  # Hermes 0.19 drops a call whose id it has seen
                    "type": "function",
                    "function": {"name": name, "arguments": json.dumps(given)},
                }
                for at, (name, given) in enumerate(text.items())
            ]
            message.update(content=None, tool_calls=calls)
        reply = {
            "id": "1",
            "created": 0,
            "model": "stub",
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        if status != 200:
            kind, body = "application/json", json.dumps({"error": {"message": text}})
        elif self.path.endswith("/embeddings"):
            data = [{"object": "embedding", "index": at, "embedding": each} for at, each in enumerate(text)]
            kind, body = "application/json", json.dumps({**reply, "object": "list", "data": data[::-1]})
        elif request.get("stream"):
            chunk = {
                **reply,
                "object": "chat.completion.chunk",
                "choices": [{"index": 0, "delta": message, "finish_reason": finish}],
            }
            kind, body = "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        else:
            choice = {"index": 0, "message": message, "finish_reason": finish}
            kind, body = "application/json", json.dumps({**reply, "object": "chat.completion", "choices": [choice]})
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Retry-After-Ms", "10")
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())
        return None


def tool_call(name, **arguments):
    """An answer that has the agent use a tool."""
    return 200, {name: arguments}, "tool_calls"


@contextmanager
def model_server(answer=lambda _request: "noted", port=0):
    """`answer` gets the request and returns the reply's text or vectors, or a status, a text and a finish reason.

    With the reason `tool_calls`, the text is the arguments of each tool by its name.
    """
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.answer, server.bodies, server.keys = answer, [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
