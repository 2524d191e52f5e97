"""One run's access to a remote: whether the repository is there, and which snapshots it has."""

from __future__ import annotations

from functools import cached_property

from ...config.options import Settings
from ...model.errors import InputError
from ...store.remote.faults import RemoteError, RemoteFault
from ...store.remote.repository import Listing, Repository
from ...store.remote.restic import Restic
from ..request import Request


class RemoteCopies:
    """Nothing is asked of restic until it is needed, and then once."""

    def __init__(self, request: Request, settings: Settings, temp_folder: str, store_folder: str) -> None:
        if not settings.remote:
            raise InputError("at chooses a snapshot, and remote is not set")
        self.settings, self._request = settings.remote, request
        self.repository = Repository(
            Restic(settings.remote, temp_folder, settings.backup_timeout, store_folder), request.host
        )

    @property
    def exists(self) -> bool:
        """The stores of a home share the answer, so that a server that is down costs one wait."""
        answers, key = self._request.circumstances.repositories, repr(self.settings)
        if key not in answers:
            try:
                answers[key] = self.repository.exists()
            except RemoteError as error:
                answers[key] = error
        if isinstance(answer := answers[key], bool):
            return answer
        raise answer

    def create(self) -> None:
        if not self.exists:
            self.repository.create()
            self._request.circumstances.repositories[repr(self.settings)] = True

    @cached_property
    def listing(self) -> Listing:
        return self.repository.listed() if self.exists else Listing([], {})

    def list_again(self) -> None:
        vars(self).pop("listing", None)

    def require_there(self) -> None:
        if not self.exists:
            raise RemoteError(
                f"the repository {self.repository.name} {RemoteFault.ABSENT.cause}",
                RemoteFault.ABSENT.remedy,
                RemoteFault.ABSENT,
            )
