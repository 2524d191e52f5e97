"""The worker process: one request in, the results of one home out."""

from __future__ import annotations

import json
import os
import sys

from .errors import explain
from .model import Json
from .run.dispatch import run_home
from .run.job import Request
from .store import trust


def serve(message: Json) -> int:
    request = Request(**message)
    os.umask(0o077)
    try:
        if os.geteuid() == 0:  # under a worker_command such as `docker exec`, which starts as root
            uid, gid = trust.owner_of(request.home)
            if uid:
                trust.become(uid, gid)
        reply: Json = {"stores": run_home(request)}
    except Exception as error:  # noqa: BLE001 - the caller reports it; a traceback would help nobody
        reply = {"error": str(explain(error))}
    sys.stdout.write("\n" + json.dumps(reply) + "\n")
    return 0
