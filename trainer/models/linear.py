"""Float32 linear layers through oneDNN.

PyTorch sends them to MKL, which does not use AVX-512 on an AMD processor. oneDNN ships in the same wheel and
does the same arithmetic at full width. Without AVX-512, MKL is the faster of the two, and is left in place.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_WIDE = ("AVX512",)


@cache
def onednn_works() -> bool:
    """Tells whether oneDNN suits this CPU. Its operators are not public, so they are tried against the plain ones."""
    if not torch.backends.mkldnn.is_available() or torch.backends.cpu.get_cpu_capability() not in _WIDE:
        return False
    x = torch.linspace(-1, 1, 96).reshape(3, 32)
    weight = torch.linspace(-1, 2, 512).reshape(16, 32)
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 3)
        return all(torch.allclose(multiply(x, w), x @ weight.T, atol=1e-4) for w in (weight, packed))
    except (AttributeError, RuntimeError):
        return False


def suits_onednn(x: Tensor) -> bool:
    plain_float = x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return x.device.type == "cpu" and plain_float and onednn_works()


def multiply(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Returns `x @ weight.T + bias`."""
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class FrozenLinear:
    """A layer whose weights never change, and so are laid out for oneDNN once."""

    def __init__(self, layer: nn.Linear) -> None:
        self._layer = layer
        self._packed: Tensor | None = None

    def __call__(self, x: Tensor, *, add: Tensor | None = None, gelu: bool = False) -> Tensor:
        if not suits_onednn(x):
            y = torch.ops.aten.gelu_(self._layer(x)) if gelu else self._layer(x)
            return y if add is None else y + add
        if self._packed is None:
            self._packed = torch.ops.mkldnn._reorder_linear_weight(self._layer.weight, 1024)
        fused = torch.ops.mkldnn._linear_pointwise
        bias = self._layer.bias
        if add is not None:
            return fused.binary(x, add, self._packed, bias, "add")
        return fused(x, self._packed, bias, "gelu", [], "none") if gelu else multiply(x, self._packed, bias)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)  # a frozen layer can let its input go
        return multiply(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        rows = grads[0].reshape(-1, weight.shape[0])
        for_x, for_weight, for_bias = ctx.needs_input_grad
        return (
            multiply(rows, weight.T).view(*grads[0].shape[:-1], -1) if for_x else None,
            multiply(rows.T, x.reshape(-1, weight.shape[1]).T) if for_weight else None,
            rows.sum(0) if for_bias else None,
        )


class FastLinears(TorchFunctionMode):
    """Inside this block, any model's linear layers use oneDNN where it suits, forward and backward."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func is functional.linear and len(args) == 3 and args[0].dim() > 1 and suits_onednn(args[0]):
            return _Linear.apply(*args)
        return func(*args, **(kwargs or {}))
