"""clozeprobe: which grammatical structures does a language model prefer?"""

import importlib
from typing import TYPE_CHECKING, Any

from trainer.errors import ClozeprobeError

if TYPE_CHECKING:
    from trainer.api import evaluate, load_run, train
    from trainer.datamodules.acceptability import AcceptabilityDataModule, ProDropDataModule
    from trainer.datamodules.adapt import AdaptDataModule
    from trainer.datamodules.cloze import ClozeDataModule
    from trainer.modules.classifier import AcceptabilityClassifier
    from trainer.modules.frozen import FrozenLM
    from trainer.modules.language_model import LanguageModel
    from trainer.monitor.callback import AccentMonitor
    from trainer.scorer import Scorer

__version__ = "0.5.0"
__all__ = [
    "AccentMonitor",
    "AcceptabilityClassifier",
    "AcceptabilityDataModule",
    "AdaptDataModule",
    "ClozeDataModule",
    "ClozeprobeError",
    "FrozenLM",
    "LanguageModel",
    "ProDropDataModule",
    "Scorer",
    "__version__",
    "evaluate",
    "load_run",
    "train",
]

# These bring in pandas or torch, which takes seconds; `--help` must not wait for them.
_HOMES = {
    "AccentMonitor": "monitor.callback",
    "AcceptabilityClassifier": "modules.classifier",
    "AcceptabilityDataModule": "datamodules.acceptability",
    "AdaptDataModule": "datamodules.adapt",
    "ClozeDataModule": "datamodules.cloze",
    "FrozenLM": "modules.frozen",
    "LanguageModel": "modules.language_model",
    "ProDropDataModule": "datamodules.acceptability",
    "Scorer": "scorer",
    "evaluate": "api",
    "load_run": "api",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"trainer.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
