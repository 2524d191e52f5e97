"""The record of erase.yml (docs/formats.md). Only the fields named here get in, so it holds no conversation text."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._engine.config import values
from ...module_utils._engine.host import sentences
from ...module_utils._engine.model.plain import Json
from ...module_utils._engine.model.units import iso
from ...module_utils._engine.store.system import files
from .._hosts import stores_of
from .._report.untrusted import items, mapping, text, texts
from . import hits

FORMAT = 1


def record(hosts: Mapping[str, Json], searches: Mapping[str, Any], match: Any, preview: bool = False) -> Json:
    """`searches` has each host's result of hermes_sessions_info, with the same match, after the erase."""
    reached = {name: result for name, result in hosts.items() if stores_of(result) or not result["problem"]}
    stores = [
        _store(host, store, mapping(searches.get(host)), preview)
        for host, result in reached.items()
        for store in stores_of(result)
    ]
    missed = [
        {"host": name, "status": result["problem"]["status"], "reason": text(result["problem"]["reason"])}
        for name, result in hosts.items()
        if name not in reached
    ]
    return {
        "format": FORMAT,
        "run": min((text(result["run"]) for result in hosts.values() if "run" in result), default=None),
        "time": iso(time.time()),
        "match": {
            name: "withheld" if values.key_name(name) == "title" else value
            for name, value in mapping(values.unquoted(match)).items()
        },
        "complete": not missed and all(each["complete"] for each in stores),
        "hosts": list(reached),
        "stores": stores,
        "not_reached": missed,
    }


def _store(host: str, store: Mapping[str, Any], search: Mapping[str, Any], preview: bool) -> Json:
    after = next((each for each in stores_of(search) if each.get("path") == store.get("path")), {})
    found = sorted({each["id"] for each in hits.of_store(after)}) if after.get("status") == "ok" else None
    verdict = mapping(store.get("erasure"))
    return {
        "host": host,
        "complete": store.get("status") == "ok" and verdict.get("complete") is True and (preview or found == []),
        "proof": text(verdict.get("proof")) or "none",
        **{key: text(store.get(key)) for key in ("path", "status", "reason")},
        "erased": texts(mapping(store.get("ids")).get("erased")),
        "scrubbed": texts(store.get("scrubbed")),
        "protected": {text(name): text(why) for name, why in mapping(store.get("protected")).items()},
        "found_afterwards": found,
        "still_held_by": list(_copies(mapping(store.get("still_held_by")))),
    }


def _copies(held: Mapping[str, Any]) -> Iterator[Json]:
    for place in map(mapping, items(held.get("places"))):
        told = {key: text(place.get(key)) or None for key in ("path", "inside", "table", "until", "remedy")}
        yield {"kind": "unchecked" if place.get("kind") == "other" else text(place.get("kind")), **told}


def write(content: Json, folder: str, run: str) -> str:
    path = os.path.join(folder, f"erasure-{run}.json")
    if os.path.exists(path):  # a run_id can be given twice
        path = os.path.join(folder, f"erasure-{run}-{os.urandom(3).hex()}.json")
    with files.writing(path) as output:
        output.write(json.dumps(content, indent=1, default=str).encode() + b"\n")
    return path


def unproven(content: Json) -> dict[str, str]:
    """By host, where an erase that ended well is not borne out."""
    return {
        each["host"]: f"{each['path']}: {_verdict(each)}. Run erase.yml again."
        for each in content["stores"]
        if each["status"] == "ok" and each["found_afterwards"] != []
    }


def _verdict(store: Json) -> str:
    found = store["found_afterwards"]
    return "the search afterwards " + ("did not run" if found is None else f"found {', '.join(found) or 'nothing'}")


def lines(content: Json, preview: bool) -> list[str]:
    found = []
    for each in content["stores"]:
        done = f"would erase {len(each['erased'])}" if preview else f"erased {len(each['erased'])}"
        again = f"; {_verdict(each)}" if not preview and each["found_afterwards"] != [] else ""
        found.append(f"{each['host']}:{each['path']}: {done}{again}")
        found += [f"  {each['status']}: {each['reason']}"] if each["status"] != "ok" else []
        found += (f"  {sentences.of_place(place, preview)}" for place in each["still_held_by"])
    missed = content["not_reached"]
    return found + [f"{each['host']}: not erased, {each['status']}: {each['reason']}" for each in missed]


def outcome(content: Json, preview: bool) -> str:
    """Whether the erase is complete, in words."""
    verb, stores = "would be" if preview else "is", content["stores"]
    if content["complete"]:
        searched = any(each["proof"] == "searched" for each in stores)
        return (
            f"The erase {verb} complete: {'no file or copy has the text any more' if searched else 'nothing matched'}."
        )
    kinds = [place["kind"] for each in stores for place in each["still_held_by"]]
    counts = {
        "places that still have the text": len(kinds) - kinds.count("unread"),
        "places that could not be searched": kinds.count("unread"),
        "stores with no distinctive text to search for": sum(
            each["status"] == "ok" and each["proof"] == "none" for each in stores
        ),
        "stores or hosts that failed": len(content["not_reached"]) + sum(each["status"] != "ok" for each in stores),
    }
    causes = "; ".join(f"{what}: {count}" for what, count in counts.items() if count)
    verb = "would not be" if preview else "is not"
    return f"The erase {verb} complete ({causes or 'the search afterwards did not confirm it'})."
