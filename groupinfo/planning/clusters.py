"""Tensors at fixed distances from each other, which move through the arena as one."""

from collections.abc import Mapping

from msgspec import Struct

from groupinfo.planning.workload import Key


class Cluster(Struct, eq=False):
    keys: list[Key]
    low: int
    high: int


class Clusters:
    """Every key's cluster, and its position within it."""

    def __init__(self, sizes: Mapping[Key, int]) -> None:
        self.of = {key: Cluster([key], 0, size) for key, size in sizes.items()}
        self.at = dict.fromkeys(sizes, 0)

    def all(self) -> list[Cluster]:
        return list(dict.fromkeys(self.of.values()))

    def merge(self, fixed: Key, moved: Key, distance: int) -> tuple[Cluster, Cluster, int]:
        """Put `moved` this far past `fixed`. Returns the surviving cluster, the other, and how far that moved."""
        survivor, other, shift = self.of[fixed], self.of[moved], self.at[fixed] + distance - self.at[moved]
        if len(survivor.keys) < len(other.keys):
            survivor, other, shift = other, survivor, -shift
        for key in other.keys:
            self.of[key] = survivor
            self.at[key] += shift
        survivor.keys += other.keys
        survivor.low, survivor.high = min(survivor.low, other.low + shift), max(survivor.high, other.high + shift)
        return survivor, other, shift
