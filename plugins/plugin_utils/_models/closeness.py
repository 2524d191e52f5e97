"""Each conversation's nearest neighbours, on a scale that is about the same for every model.

Private to this collection.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

with suppress(ImportError):  # neighbours.require_packages reports that it is missing
    import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .vector_cache import Vectors

    Floats = NDArray[np.float32]

# Two tasks on one topic. How alike a model finds these is the zero of its scale.
NEAR_MISSES = (
    ("My laptop will not wake from sleep since the update.", "The battery of my laptop drains within two hours."),
    ("Write to my landlord about the broken heating.", "How much notice must I give before I move out of my flat?"),
    ("Why does my Python function return None?", "Which Python library reads large CSV files fastest?"),
    ("Plan three days in Lisbon with two children.", "Which train goes from Lisbon airport to Porto?"),
    ("This PostgreSQL query is slow. Which index would help?", "How do I restore a PostgreSQL database from a dump?"),
    ("What can I cook tonight with lentils and rice?", "How long does cooked rice keep in the fridge?"),
    ("The office printer cannot be found from my phone.", "The printer leaves grey stripes on every page."),
    ("My Docker container exits as soon as it starts.", "How do I make my Docker image smaller?"),
)
# To a model that cannot read a script, all texts in it are alike: as much like these, on nobody's topic, as each other.
STRANGERS = (
    "古代天文学家是怎样用日晷测量一年长度的？请简单说明一下，不要太长。",
    "昔の天文学者は日時計でどのように一年の長さを測ったのですか。簡単に教えてください。",
    "옛날 천문학자들은 해시계로 일 년의 길이를 어떻게 쟀나요? 간단히 알려 주세요.",
    "นักดาราศาสตร์โบราณใช้นาฬิกาแดด วัดความยาวของปีอย่างไร ช่วยอธิบายสั้นๆ ให้เข้าใจง่าย ขอบคุณครับ",
    "Как древние астрономы измеряли длину года по солнечным часам? Объясни коротко.",
    "Πώς μετρούσαν οι αρχαίοι αστρονόμοι τη διάρκεια του έτους με ηλιακό ρολόι;",
    "كيف قاس الفلكيون القدماء طول السنة بالمزولة؟ اشرح باختصار.",
    "איך מדדו אסטרונומים קדומים את אורך השנה בשעון שמש? הסבר בקצרה.",
    "प्राचीन खगोलशास्त्री धूपघड़ी से वर्ष की लंबाई कैसे मापते थे? संक्षेप में बताइए।",
)
YARDSTICKS = (*(text for pair in NEAR_MISSES for text in pair), *STRANGERS)
_NEAREST, _CELLS = 10, 2_000_000
_LEAST = -0.15  # shared words cannot make up for less


def pairs(vectors: Vectors, scopes: Sequence[int], folders: Sequence[int]) -> Iterator[tuple[int, int, float]]:
    """Two positions and their closeness. The vectors are those of YARDSTICKS, then of the conversations."""
    misses, strangers = np.split(vectors[: len(YARDSTICKS)].astype(np.float32), [2 * len(NEAR_MISSES)])
    usual = float((misses[::2] * misses[1::2]).sum(axis=1).mean())
    members: dict[int, list[int]] = defaultdict(list)
    for position, scope in enumerate(scopes):
        members[scope].append(position)
    for own in (np.array(each) for each in members.values() if len(each) > 1):
        points = vectors[own + len(YARDSTICKS)].astype(np.float32)
        near, cosines = _nearest(points, np.array([folders[each] for each in own]))
        # In a crowd, being near says less.
        zero = np.maximum((points @ strangers.T).max(axis=1), usual)
        zero = np.maximum(zero, cosines.min(axis=1)) if near.shape[1] == _NEAREST else zero
        zeros = (zero[:, None] + zero[near]) / 2
        closeness = (cosines - zeros) / np.maximum(1 - zeros, (1 - usual) / 4 + 1e-3)
        rows, columns = np.nonzero(closeness > _LEAST)
        ends = np.sort([own[rows], own[near[rows, columns]]], axis=0)
        _unique, once = np.unique(ends, axis=1, return_index=True)
        yield from zip(*ends[:, once].tolist(), closeness[rows, columns][once].tolist())


def _nearest(points: Floats, folders: NDArray[np.int64]) -> tuple[NDArray[np.intp], Floats]:
    """A few rows at a time, so that memory grows with the conversations and not with their pairs."""
    count, step = min(_NEAREST, len(points) - 1), max(1, _CELLS // len(points))
    near, cosines = [], []
    for at in range(0, len(points), step):
        block, here = points[at : at + step] @ points.T, folders[at : at + step, None]
        block[(here != folders) & (here != 0) & (folders != 0)] = -np.inf
        np.fill_diagonal(block[:, at:], -np.inf)
        near.append(np.argpartition(block, -count, axis=1)[:, -count:].copy())
        cosines.append(np.take_along_axis(block, near[-1], axis=1))
    return np.concatenate(near), np.concatenate(cosines)
