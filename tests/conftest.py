import functools
import gc
import os
import shutil
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings
from support import ROOT

os.environ |= {"WANDB_ERROR_REPORTING": "false", "WANDB_MODE": "disabled", "HF_HUB_DISABLE_TELEMETRY": "1"}
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the expected numbers are a CPU's
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tiny models gain nothing from more

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CLOZEPROBE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("CLOZEPROBE_UD_DIR", raising=False)


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """A run collects garbage after each model, which is slow if it has to walk through all of torch's objects."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def no_apple_gpu(monkeypatch):
    if sys.platform == "darwin":
        monkeypatch.setattr("pytorch_lightning.accelerators.MPSAccelerator.is_available", staticmethod(lambda: False))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The folder of a tiny random model: `model("bert")`, or `model("bert", 1)` for other weights."""
    import tiny

    root = tmp_path_factory.mktemp("models")

    @functools.cache
    def folder(family="bert", seed=0):
        return tiny.save(family, root / f"{family}{seed or ''}", seed)

    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs `clozeprobe` in this process, in an empty folder, and checks its exit status."""
    from trainer.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        capsys.readouterr()
        try:
            got = main([str(word) for word in words])
        except SystemExit as stop:
            got = stop.code
        out, err = capsys.readouterr()
        assert got == status, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a tiny run's time, and most tests look only at tables."""
    monkeypatch.setattr("trainer.reporting.plots.render", lambda figure, file_format: b"")


@pytest.fixture
def stored(cli, tmp_path, no_figures):
    """The runs of the first release, in the working folder: `scored`, `trained` and `interrupted`."""
    shutil.copytree(ROOT / "tests/released/format1", tmp_path, dirs_exist_ok=True)
