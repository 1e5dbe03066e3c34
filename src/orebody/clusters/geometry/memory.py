"""Refusing, before it starts, a job that this computer's memory could not hold."""

import math
import os
from pathlib import Path

from orebody.runtime.errors import InputError

_USABLE_SHARE = 0.8
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_bytes() -> float:
    """Most of the memory of this computer or container; infinite where the system does not say."""
    if not hasattr(os, "sysconf"):
        return math.inf
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        total = min(total, int(limit))
    return _USABLE_SHARE * total


def require_memory(n_bytes: float, job: str, advice: str) -> None:
    """Refuse the job if it needs too much. `advice` is a sentence on what to use instead."""
    if n_bytes > (usable := usable_bytes()):
        raise InputError(
            f"{job} needs up to {n_bytes / 1e9:,.1f} GB of memory, and {usable / 1e9:,.1f} GB can "
            f"be used here. {advice}"
        )
