"""What is past a limit is refused without being held or unpacked."""

import tracemalloc

import pytest

from plugins.module_utils._engine.model import limits
from plugins.module_utils._engine.model.errors import EngineError
from plugins.module_utils._engine.model.units import MIB
from plugins.module_utils._engine.store.archive import container
from plugins.module_utils._engine.store.db.rows import Row
from plugins.module_utils._engine.store.system.failures import explain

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
