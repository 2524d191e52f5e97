"""The policy of a store, as people would write it."""

from __future__ import annotations

from typing import Any

from ..model.plain import Json
from ..model.units import duration_text, size_text
from .options import Settings
from .policy import RetentionClass


def policy_in_force(settings: Settings) -> Json:
    def written(rule: RetentionClass) -> Json:
        stated: dict[str, Any] = {
            key: value for key, value in rule._asdict().items() if value != RetentionClass._field_defaults.get(key, ())
        }
        return {
            key: duration_text(value) if key.endswith(("_after", "_keep")) else value for key, value in stated.items()
        }

    return {
        **{
            name: duration_text(getattr(settings, name))
            for name in ("zombie_after", "prune_after", "min_idle", "archive_keep")
        },
        "max_size": "never" if settings.max_size is None else size_text(settings.max_size),
        **{name: getattr(settings, name) for name in ("archive", "backup", "vacuum", "include_archived")},
        "retention": [written(rule) for rule in settings.retention],
    }
