"""What each path in a profile is, for a backup of the whole agent. A path that no list names is the agent's."""

from __future__ import annotations

import re
from enum import Enum, auto


class FileKind(Enum):
    AGENT = auto()
    SETTINGS = auto()  # the agent's, with keys inside
    KEY = auto()
    LEFT_OUT = auto()  # reproducible, volatile, bound to its host, or sent in another way


def _any_of(globs: str) -> re.Pattern[str]:
    """In these a * stays within one folder."""
    return re.compile("(?:" + "|".join(re.escape(each).replace(r"\*", "[^/]*") for each in globs.split()) + r")\Z")


# Paths from the top of the profile.
_LEFT_OUT = _any_of("""
    state.db state.db-* state.db.* sessions cache/spillover cache/pruned
    maintenance session-archive session-exports backups state-snapshots checkpoints scripts/hermes-sessions-*
    kanban.db.corrupt.* kanban/boards/*/kanban.db.corrupt.* skills/.curator_backups
    hermes-agent tools models runtimes node installs lsp mcp-installs .hermes-runtime .worktrees source-checks
    web_cache piper_voices_cache skills/.hub/index-cache *_cache.json *_cache.yaml .skills_prompt_snapshot.json
    desktop-build-stamp.json .npm_lock_hash_* bin/tirith bin/uv bin/uvx
    logs *.log *.pid *.lock locks runtime tmp temp_video_files temp_vision_images gateway_state.json processes.json
    state/gateway.heartbeat gateway/restart_loop.json cron/*.lock cron/ticker_* cron/*.tmp memories/*.lock
    .clean_shutdown .update_* .restart_*.json .gateway-* .drain_request.json .install_method .managed .container-mode
    gateway-service
""")
_KEYS = _any_of("""
    auth.json auth.json.* auth shared/nous_auth.json .anthropic_oauth.json credentials mcp-tokens vault vault.* npmrc
    google_token.json google_oauth_pending.json google_client_secret.json google_chat_user_* slack_tokens.json
    .copilot_jwt.json weixin/accounts whatsapp/session platforms/whatsapp/session matrix/store platforms/matrix/store
    pairing/*-pending.json platforms/pairing/*-pending.json teams_pipeline_store.json proxy webapp home
    workspace/meetings/auth.json workspace/meetings/node_token.json workspace/meetings/nodes.json
    chrome-debug browser-profile browser-profiles browser_profiles browser_auth bot-desktop
    config.yaml.* config.yaml-* config.yaml~ honcho.json.* mem0.json.* gateway.json.* webhook_subscriptions.json.*
""")
_SETTINGS = _any_of("""
    config.yaml gateway.json honcho.json mem0.json supermemory.json webhook_subscriptions.json */config.json
    */config.yaml plugins/*/config.json plugins/*/config.yaml
""")
# The rest of cache/ can be made again, and some of it has keys.
_KEPT_IN_THE_CACHE = ("images", "audio", "videos", "documents", "screenshots", "citations", "generated", "delegation")
# Names at any depth.
_LEFT_OUT_NAMES = _any_of("""
    __pycache__ node_modules .venv venv site-packages .cache .tox .nox .pytest_cache .mypy_cache .ruff_cache
    .hermes-sessions-*.partial
""")
_KEY_NAMES = _any_of("""
    .env .env.* .env~ .envrc .op.env creds.json .ssh .aws .gnupg .kube .docker .azure .netrc .pgpass .npmrc .pypirc
    .git-credentials
""")
_IN_A_PROFILE = re.compile(r"profiles/[^/]+/")


def of_entry(name: str) -> FileKind:
    """For a path inside the profile, all of whose folders are the agent's."""
    if name.startswith("profiles/"):
        name = _IN_A_PROFILE.sub("", name, count=1)
    folder, _slash, last = name.rpartition("/")
    if name.count("/") < 4 and (_LEFT_OUT.match(name) or (folder == "cache" and last not in _KEPT_IN_THE_CACHE)):
        return FileKind.LEFT_OUT
    if _LEFT_OUT_NAMES.match(last):
        return FileKind.LEFT_OUT
    if _KEYS.match(name) or (_KEY_NAMES.match(last) and last != ".env.example"):
        return FileKind.KEY
    return FileKind.SETTINGS if _SETTINGS.match(name) or name.endswith("/.git/config") else FileKind.AGENT


def is_left_out_anywhere(name: str) -> bool:
    return bool(_LEFT_OUT_NAMES.match(name))


def of_path(name: str) -> FileKind:
    """For any path that a snapshot names. What is in a folder that is left out, or in one of keys, is that too."""
    parts = name.split("/")
    if not {"", ".", ".."}.isdisjoint(parts):
        return FileKind.LEFT_OUT
    kinds = [of_entry("/".join(parts[:depth])) for depth in range(1, len(parts) + 1)]
    return next((each for each in (FileKind.LEFT_OUT, FileKind.KEY) if each in kinds), kinds[-1])


def must_be_a_folder(name: str) -> bool:
    """Our own files are written through these, so a snapshot cannot make one a link."""
    return bool(re.fullmatch(r"(profiles/[^/]+/)?cache|profiles(/[^/]+)?", name))
