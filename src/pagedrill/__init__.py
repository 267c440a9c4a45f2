"""Acceptance tests for 24/7 GPU-cluster monitoring."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pagedrill.engine.runner import run
    from pagedrill.model.errors import DrillError

__all__ = ["DrillError", "run"]


def __getattr__(name: str) -> object:
    """pytest imports this package in every project on the machine, so the engine is loaded only when it is used."""
    if name not in __all__:
        raise AttributeError(f"module 'pagedrill' has no attribute '{name}'")
    return getattr(import_module("pagedrill.engine.runner"), name)
