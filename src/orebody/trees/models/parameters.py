"""An estimator's parameters as values that JSON can hold, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def to_plain(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters that are data. Objects such as a splitter matter only to `fit`, and go."""
    plain = {}
    for name, value in parameters.items():
        try:
            plain[name] = _plain(value)
        except TypeError:
            continue
    return plain


def from_plain(value: Any) -> Any:
    """One value as it was before `to_plain`, except that any array has become a list."""
    if isinstance(value, dict):
        return {_hashable(key): from_plain(item) for key, item in value["pairs"]}
    return [from_plain(item) for item in value] if isinstance(value, list) else value


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):  # JSON would turn its keys into text
        return {"pairs": [_plain(pair) for pair in value.items()]}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError


def _hashable(key: Any) -> Any:
    return tuple(key) if isinstance(key, list) else key
