"""The redactor of a run, which knows the secrets in the home's .env files."""

from __future__ import annotations

import os
from contextlib import suppress

from ..rules.text.redaction import Redactor, secrets_in_env
from ..store.system import files
from .job import Job


def redactor_for(job: Job, keys_only: bool = False) -> Redactor:
    secrets: set[str] = set()
    for folder in (job.store.folder, job.store.home):
        with (
            suppress(FileNotFoundError),
            open(
                os.path.join(folder, ".env"), encoding="utf-8-sig", errors="surrogateescape", opener=files.regular
            ) as env,
        ):
            secrets |= secrets_in_env(env.read())
    if keys_only:
        return Redactor(secrets)
    return Redactor(secrets, job.settings.redact_patterns, job.settings.redact_personal)
