"""What restic complains of, as causes and remedies.

From 0.17 its exit status tells an absent repository, a lock and a wrong password apart. Before that only its words do.
"""

from __future__ import annotations

import re
from enum import Enum

from ...model.errors import StoreError


class RemoteFault(Enum):
    """Each with its exit status, its words, a cause and a remedy. The first that fits counts."""

    PASSWORD = (12, "wrong password", "does not open with this password", "Correct password or password_file in remote")
    LOCKED = (
        11,
        "already locked",
        "is locked by another restic",
        "The next run tries again, and clears a lock that has been dead for half an hour",
    )
    FULL = (
        None,
        r"no space left|quota|insufficient storage|SSH_FX_FAILURE",
        "is full, or takes no writes",
        "Make room there, then run again",
    )
    DENIED = (
        None,
        r"[ (]40[13]\b|forbidden|access ?denied|unauthorized|access key|signature",
        "refuses these credentials",
        "Check the keys in env, and what they are allowed",
    )
    ABSENT = (
        10,
        r"config file:.*(no such file or directory|does not exist|doesn't exist|not found|\b404\b)"
        r"|specified bucket does not exist",
        "does not exist",
        "Correct repository in remote, or mount its disk",
    )
    UNREACHABLE = (
        None,
        r"connection (refused|reset|closed|lost)|no such host|could not resolve|timed? ?out|unreachable|no route"
        r"|unable to start the sftp session|dial tcp",
        "cannot be reached",
        "Check the server, and that the store's owner can log in without a prompt. The next run tries again",
    )
    OTHER = (None, "", "could not be used", "Put that right, then run again")

    def __init__(self, status: int | None, words: str, cause: str, remedy: str) -> None:
        self.status, self.words, self.cause, self.remedy = status, words, cause, remedy

    @property
    def passes(self) -> bool:
        """Whether it may well be gone by the next run."""
        return self in (RemoteFault.LOCKED, RemoteFault.UNREACHABLE)

    def shows_in(self, said: str) -> bool:
        return bool(re.search(self.words, said, re.IGNORECASE))


class RemoteError(StoreError):
    def __init__(self, cause: str, remedy: str, fault: RemoteFault = RemoteFault.OTHER) -> None:
        super().__init__(cause, remedy)
        self.fault = fault


def explain(name: str, status: int | None, said: str) -> RemoteError:
    """`said` is restic's error output, without secrets."""
    words = said.replace(name, "")  # a path may be called anything
    fault = next((each for each in RemoteFault if status and each.status == status), None) or next(
        each for each in RemoteFault if each.shows_in(words)
    )
    lines = [line.strip() for line in said.splitlines() if fault.shows_in(line) and line.strip()]
    quote = f" (restic: {lines[0].removeprefix('Fatal: ')[:300]})" if lines else f" (restic ended with status {status})"
    return RemoteError(f"the repository {name} {fault.cause}{quote}", fault.remedy, fault)
