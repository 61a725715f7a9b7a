"""clozeprobe: which grammatical structures does a language model prefer?"""

from typing import TYPE_CHECKING, Any

from trainer.errors import ClozeprobeError

if TYPE_CHECKING:
    from trainer.scorer import Scorer

__version__ = "0.1.0"
__all__ = ["ClozeprobeError", "Scorer", "__version__"]


def __getattr__(name: str) -> Any:
    # Scorer brings in torch, which takes seconds; `--help` must not wait for it.
    if name == "Scorer":
        from trainer.scorer import Scorer

        return Scorer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
