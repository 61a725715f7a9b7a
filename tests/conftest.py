import os

import pytest
from hypothesis import settings

os.environ["WANDB_ERROR_REPORTING"] = "false"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CLOZEPROBE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("CLOZEPROBE_UD_DIR", raising=False)
