"""clozeprobe: which grammatical structures does a language model prefer?"""

import importlib
from typing import TYPE_CHECKING, Any

from trainer.errors import ClozeprobeError

if TYPE_CHECKING:
    from trainer.api import evaluate, load_run, train
    from trainer.scorer import Scorer

__version__ = "0.5.0"
__all__ = ["ClozeprobeError", "Scorer", "__version__", "evaluate", "load_run", "train"]


def __getattr__(name: str) -> Any:
    # These bring in pandas or torch, which takes seconds; `--help` must not wait for them.
    if name in __all__:
        return getattr(importlib.import_module("trainer.scorer" if name == "Scorer" else "trainer.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
