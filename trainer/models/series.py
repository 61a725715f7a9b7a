"""Models in an order: the checkpoints in a folder, the layers of a model, and the step that each name holds."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trainer.errors import ClozeprobeError

_NUMBER = r"\d+(?:\.\d+)?"
_LAYER = re.compile(r"(layer):(\d+)()")
_STEP = re.compile(rf"(step|checkpoint|ckpt|iter|epoch)s?[-_=]?({_NUMBER})(k?)(?![a-z\d])", re.IGNORECASE)


class Point(NamedTuple):
    """One model of a series."""

    model: str
    x: float
    curve: str = ""  # the name that the models of one curve share, with * for their step
    unit: str = "x"  # what x counts


def checkpoints_in(name: str) -> list[str]:
    """Returns the models in a folder, in the order of their numbers; or else the name itself."""
    folder = Path(name)
    configs = [*folder.glob("*/config.json"), *folder.glob("*/adapter_config.json")] if folder.is_dir() else []
    if not configs and folder.is_dir() and any(folder.glob("*.ckpt")):
        raise ClozeprobeError(
            f"{name} holds Lightning's checkpoints, which are no models yet. Load each, and write it to a folder of "
            "its own with save_pretrained."
        )
    return sorted({str(config.parent) for config in configs}, key=lambda path: (_numbers(path), path)) or [name]


def layers_of(name: str, layers: Sequence[str]) -> list[str]:
    """Returns a model's name for each of these layers, or for "all" from the first."""
    if list(layers) == ["all"]:
        from trainer.models.layers import count_layers
        from trainer.models.opening import find_checkpoint

        layers = [str(layer + 1) for layer in range(count_layers(find_checkpoint(name).config))]
    return [f"layer:{int(layer)}:{name}" for layer in layers]


def series_points(models: Sequence[str], given: Sequence[float], reference: str | None) -> list[Point]:
    """Returns each model at its x: the one given, or the one in its name, or else its place from 1.

    A reference that has no x of its own is no part of the series.
    """
    others = [model for model in models if model != reference]
    if given:
        for candidates in (models, others):
            if len(candidates) == len(given):
                return _checked([Point(model, x) for model, x in zip(candidates, given, strict=True)])
        raise ClozeprobeError(f"--series has {len(given)} value(s) for {len(models)} model(s). Give one for each.")

    for candidates in (models, others):
        for find in (_by_layer, _by_step, _by_the_number_that_differs):
            if points := find(candidates):
                return _checked(points)
    unnumbered = [model for model in others if not (_LAYER.search(model) or _STEP.search(model))]
    if len(unnumbered) < len(others):
        odd = unnumbered[0] if unnumbered else others[-1]
        raise ClozeprobeError(f"The other models have a step in their names, but {odd} has not. Give --series X ...")
    return [Point(model, place, unit="place") for place, model in enumerate(models, 1)]


def _by_layer(models: Sequence[str]) -> list[Point]:
    """One layer of several checkpoints is a series of those."""
    points = _by_pattern(models, _LAYER)
    return [] if len({point.x for point in points}) == 1 and _by_step(models) else points


def _by_step(models: Sequence[str]) -> list[Point]:
    return _by_pattern(models, _STEP)


def _by_pattern(models: Sequence[str], pattern: re.Pattern[str]) -> list[Point]:
    """Takes the last match in each name. What follows it may change with it, as in step1000-tokens5B."""
    points = []
    for model in models:
        matches = list(pattern.finditer(model))
        if not matches:
            return []
        match = matches[-1]
        word, number, thousands = match.groups()
        rest = re.sub(rf"tokens{_NUMBER}", "tokens*", model[match.end() :])
        unit = word.lower() if word.lower() in ("layer", "epoch") else "step"
        x = float(number) * (1000 if thousands else 1)
        points.append(Point(model, x, f"{model[: match.start(2)]}*{rest}", unit))
    # In epoch=1-step=500, the epoch changes with the step.
    return [point._replace(curve=re.sub(r"epoch=\d+", "epoch=*", point.curve)) for point in points]


def _by_the_number_that_differs(models: Sequence[str]) -> list[Point]:
    """For names that are alike but for one number, such as a dose."""
    if len({re.sub(_NUMBER, "*", model) for model in models}) != 1:
        return []
    differing = [values for values in zip(*map(_numbers, models), strict=True) if len(set(values)) > 1]
    if len(differing) != 1:
        return []
    return [Point(model, x) for model, x in zip(models, differing[0], strict=True)]


def _numbers(name: str) -> list[float]:
    return [float(number) for number in re.findall(_NUMBER, name)]


def _checked(points: list[Point]) -> list[Point]:
    model_at: dict[tuple[str, float], str] = {}
    for point in points:
        other = model_at.setdefault((point.curve, point.x), point.model)
        if other != point.model:
            raise ClozeprobeError(f"{other} and {point.model} are both at {point.x:g}. Give --series a value for each.")
    return points
