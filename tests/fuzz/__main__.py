"""`make fuzz`: each target for a bounded time.

A finding is printed with its seed; keep it in tests/unit/store/test_fuzz.py.
"""

import itertools
import random
import sys
import tempfile
import time
from pathlib import Path

from .targets import TARGETS

seconds = float(sys.argv[1])
failed = False
for name, target in TARGETS.items():
    findings = {}
    with tempfile.TemporaryDirectory() as folder:
        attempt, deadline = target(Path(folder)), time.monotonic() + seconds
        for seed in itertools.takewhile(
            lambda _seed, deadline=deadline: time.monotonic() < deadline, itertools.count()
        ):
            try:
                attempt(random.Random(seed))
            except Exception as error:  # noqa: BLE001
                findings.setdefault(repr(error)[:200], seed)
    print(f"{name}: {seed + 1} inputs, {len(findings)} findings")
    for finding, seed in findings.items():
        print(f"  seed {seed}: {finding}")
    failed = failed or bool(findings)
sys.exit(failed)
