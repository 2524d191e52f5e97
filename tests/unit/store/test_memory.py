"""What is past a limit is refused without being held or unpacked."""

import json
import tracemalloc

import pytest

from plugins.module_utils._engine.model import limits
from plugins.module_utils._engine.model.errors import EngineError
from plugins.module_utils._engine.model.units import MIB
from plugins.module_utils._engine.store.archive import container
from plugins.module_utils._engine.store.hermes import exports
from plugins.module_utils._engine.store.system.failures import explain
from plugins.module_utils._engine.store.tables.rows import Row

ENTRY = {"record": "cells", "ids": ["a"], "sessions": [{"id": "a"}], "keep_until": None, "owner": None}


def peak_of_refusing(lines, words):
    tracemalloc.start()
    try:
        with pytest.raises(EngineError, match=words):
            list(lines)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_an_overlong_line_of_a_file_is_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 20 * MIB)
    (tmp_path / "log").write_bytes(b"short\n" + b"x" * 21 * MIB)
    assert peak_of_refusing(limits.bounded_lines(str(tmp_path / "log")), "line 2") < 10 * MIB


@pytest.mark.parametrize("ending", [b"\n", b"\r", b"\r\n"])
@pytest.mark.parametrize("length", [MIB - 2, MIB - 1, MIB, 2 * MIB - 1])
def test_a_long_line_comes_whole(tmp_path, ending, length):
    lines = [b"x" * length + ending, b"y" + ending, b"z" * length]
    (tmp_path / "log").write_bytes(b"".join(lines))
    assert list(limits.bounded_lines(str(tmp_path / "log"))) == lines


@pytest.mark.parametrize(
    ("limit", "words", "most"), [("LINE_BYTES", "record size", 12 * MIB), ("UNPACKED_BYTES", "unpacked size", MIB // 4)]
)
def test_a_record_past_a_limit_is_not_held(tmp_path, monkeypatch, limit, words, most):
    path = str(tmp_path / "archive.jsonl.gz")
    with container.writing(path, {"run": "r", "written": 0}) as output:
        output.add([Row("notes", ("text",), ("x" * 21 * MIB,))], lambda: ENTRY)
    archive = container.Archive(path)
    (entry,) = archive.entries()
    monkeypatch.setattr(container, limit, 20 * MIB)
    assert peak_of_refusing(archive.items(entry), words) < most


def test_running_out_of_memory_is_not_called_a_bug():
    said = str(explain(MemoryError()))
    assert "out of memory" in said and "bug" not in said


def session(*messages, **cells):
    return {"id": "a", "source": "cli", "started_at": 1.7e9, "messages": list(messages), **cells}


def message(content, **cells):
    return {"role": "user", "content": content, **cells}


EXPORT_FORMS = {
    "lines": lambda each: f"{json.dumps(session(id='first'))}\n{json.dumps(each)}\n",
    "list": lambda each: json.dumps([each], ensure_ascii=False),
    "indented": lambda each: json.dumps(each, indent=1),
    "lineage": lambda each: json.dumps([{"segments": [each]}], indent=1),
}
LARGE_ROWS = {
    "one cell": lambda size: session(message("x" * size)),
    "three cells": lambda size: session(message("x" * (size // 3), a="y" * (size // 3), b="z" * (size // 3))),
    "parts": lambda size: session(message([{"type": "text", "text": "x" * (size // 100)}] * 100)),
    "session": lambda size: {**session(message("x"), title="x" * (size // 2)), "system_prompt": "y" * (size // 2)},
    "not ascii": lambda size: session(message("語" * (size // 3))),
}


@pytest.mark.parametrize("form", EXPORT_FORMS)
@pytest.mark.parametrize("row", LARGE_ROWS)
def test_a_row_of_an_export_that_is_too_large_is_not_held(tmp_path, monkeypatch, form, row):
    monkeypatch.setattr(exports, "ROW_BYTES", 8 * MIB)
    path = tmp_path / "export"
    path.write_text(EXPORT_FORMS[form](LARGE_ROWS[row](9 * MIB)), encoding="utf-8")
    assert peak_of_refusing(map(exports.index, [str(path)]), "export, .*: a row is larger than") < 6 * MIB


@pytest.mark.parametrize("form", EXPORT_FORMS)
@pytest.mark.parametrize("piece", [1, 7, 4096])
def test_rows_that_just_fit_are_read_however_long_their_line_is(tmp_path, monkeypatch, form, piece):
    text = '\\"}]\\\\u0041\n\0é語😀{["messages":[\\' * 20
    monkeypatch.setattr(exports, "ROW_BYTES", len(f"user{text}".encode()))
    monkeypatch.setattr(exports, "_PIECE_BYTES", piece)
    path = tmp_path / "export"
    path.write_text(EXPORT_FORMS[form](session(*[message(text)] * 9)), encoding="utf-8")
    assert exports.index(str(path))[-1].load()["messages"] == [message(text)] * 9
    path.write_text(EXPORT_FORMS[form](session(message(text), message(text + "xx"))), encoding="utf-8")
    with pytest.raises(EngineError, match="a row is larger than"):
        exports.index(str(path))
