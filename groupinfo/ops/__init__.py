"""The operator vocabulary. Each module here is a family, and importing it registers its rules."""

import importlib
import pkgutil

from groupinfo.ops.node import Mismatch, Node, NoRule
from groupinfo.ops.registry import NEVER, OPERATORS, Operator, Trait

__all__ = ["NEVER", "OPERATORS", "Mismatch", "NoRule", "Node", "Operator", "Trait"]

for _family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_family.name}")
