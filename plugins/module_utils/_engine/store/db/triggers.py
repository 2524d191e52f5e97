"""What a search index is meant to hold, read from the triggers that keep it.

An index's `content` option does not say: some Hermes releases name `messages` there, while their triggers cut long tool
output.
"""

from __future__ import annotations

import re
import sqlite3
from functools import cache
from typing import NamedTuple

from .schema import SearchIndex

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|([xX]?(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^]]*]|[\w$]+|\S)""", re.DOTALL
)
_NOTATION = re.compile(r"\d+ \. \d+|\| \||[<>!=] =|< [<>]|> >|- >(?: >)?")
_HEAD = re.compile(
    r"create trigger (?:if not exists )?\S+ (?P<time>before |after )?(?P<event>insert|delete|update)(?: "
    r"of .+?)? on messages"
    r"(?: for each row)?(?: when (?P<when>.+?))? begin (?P<body>.+) ; end"
)


class Recipe(NamedTuple):
    columns: str  # of the index, the rowid first
    values: str  # for those columns, from a message called `new`
    condition: str  # under which that message belongs in the index

    @property
    def query(self) -> str:
        """Gives the values of every message that belongs in the index."""
        return f"select {self.values} from messages as new where {self.condition}"


class _Trigger(NamedTuple):
    after: bool
    when: str
    body: str


def recipe(connection: sqlite3.Connection, index: SearchIndex) -> Recipe | None:
    """None unless one trigger only adds a message to the index, and another only takes exactly that out again."""
    found = connection.execute("SELECT sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    return _recipe(tuple(sql for (sql,) in found), index)


@cache
def _recipe(definitions: tuple[str, ...], index: SearchIndex) -> Recipe | None:
    texts: dict[str, str] = {}
    events: dict[str, list[_Trigger]] = {"insert": [], "delete": [], "update": []}
    name = index.name.lower()
    for sql in definitions:
        plain = _normalised(sql, texts) if name in sql.lower() else ""
        if name not in plain.partition(" begin ")[2].split():
            continue
        head = _HEAD.fullmatch(plain)
        if not head:
            return None
        events[head["event"]].append(_Trigger(head["time"] == "after ", head["when"] or "1", head["body"]))
    if len(events["insert"]) != 1 or len(events["delete"]) != 1:
        return None
    (adding,), (removing,) = events["insert"], events["delete"]
    added = re.fullmatch(
        rf"insert into {re.escape(name)} \( (rowid , [^()]+) \) values \( (new \. (?:row)?id , [^;]+) \)", adding.body
    )
    if not added or not adding.after or not _is_one_row(added[2]):
        return None
    columns, values = added.groups()
    when, body = (re.sub(r"\bold \.", "new .", part) for part in (removing.when, removing.body))
    if index.inline:
        undoes = when in ("1", adding.when) and body in (
            f"delete from {name} where rowid = new . {key}" for key in ("id", "rowid")
        )
    else:
        command = _normalised("'delete'", texts)
        undoes = (
            when == adding.when and body == f"insert into {name} ( {name} , {columns} ) values ( {command} , {values} )"
        )
    if not undoes:
        return None
    return Recipe(*(_as_sql(part, texts) for part in (columns, values, adding.when)))


def _normalised(sql: str, texts: dict[str, str]) -> str:
    """Lower-case tokens with a space between.

    Quoted text gives way to a number, kept in `texts`, so no pattern can match inside it.
    """
    tokens = []
    for token in filter(None, _TOKEN.findall(sql)):
        if token[0] in '"`[' and re.fullmatch(r".messages\w*.", token):
            tokens.append(token[1:-1].lower())
        else:
            tokens.append(texts.setdefault(token, f"?{len(texts)}") if token[-1] in "'\"`]" else token.lower())
    return " ".join(tokens)


def _as_sql(plain: str, texts: dict[str, str]) -> str:
    originals = {number: text for text, number in texts.items()}
    joined = _NOTATION.sub(lambda parts: parts[0].replace(" ", ""), plain)
    return re.sub(r"\?\d+", lambda number: originals[number[0]], joined)


def _is_one_row(values: str) -> bool:
    depth = 0
    for token in values.split():
        depth += (token == "(") - (token == ")")
        if depth < 0:
            return False
    return True
