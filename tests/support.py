"""Helpers that several test files use."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("CLOZEPROBE_TEST_DATA", ROOT.parent / "shared"))


def shared(relative):
    """A path in the folder of published data, which the project may not ship."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs published data at {path}")
    return path
