"""Tells whether a loaded network runs code of its owner's, such as a hook that steers or ablates."""

from typing import Any

import torch

# What these libraries add to a network treats every row and position alike.
_LIBRARIES = ("torch", "transformers", "transformers_modules", "kernels", "peft", "accelerate", "bitsandbytes")


def has_own_code(network: torch.nn.Module) -> bool:
    """Tells whether a forward pass may run a hook, a method or a layer that is from none of the usual libraries."""
    everywhere = torch.nn.modules.module
    code = [*everywhere._global_forward_hooks.values(), *everywhere._global_forward_pre_hooks.values()]
    for module in network.modules():
        code += [*module._forward_hooks.values(), *module._forward_pre_hooks.values(), module.forward]
    return not all(map(_is_from_a_library, code))


def _is_from_a_library(function: Any) -> bool:
    function = getattr(function, "func", function)  # inside a partial
    function = getattr(function, "__func__", function)  # inside a method
    # Its globals tell where it was written: functools.wraps gives it the `__module__` of the function that it wraps.
    home = getattr(function, "__globals__", {}).get("__name__") or type(function).__module__
    return home.partition(".")[0] in _LIBRARIES
