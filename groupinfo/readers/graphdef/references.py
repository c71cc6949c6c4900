"""From the ways in which a node names its inputs to our names: `node:port` for a tensor, and an operator's own."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from groupinfo import limits
from groupinfo.errors import ModelError
from groupinfo.graph import Shape
from groupinfo.readers.graphdef.forms import Form
from groupinfo.readers.graphdef.translation import Port

_INCOMPLETE = "it is cut off or holds only part of a model, as an OpenCV config does. Give the whole frozen graph"


class References:
    """The names in one graph or function. `sources` are its arguments, constants, variables and placeholders."""

    def __init__(self, forms: Mapping[str, Form], sources: Collection[str]) -> None:
        self._forms, self._sources = forms, sources
        self._resolved = {name: f"{name}:0" for name in sources}
        self._resolved |= {name: f"{name}:0" for name, form in forms.items() if form.ports}
        self._read_of_unknown: dict[str, dict[tuple[str, int], int]] = defaultdict(dict)
        """Of an operator that we do not know, only the readers tell what results it has."""

    def tensor(self, reference: str, reader: str) -> str:
        """Our name for `node`, `node:port`, or a function's `argument` or `node:output:index`."""
        if reference not in self._resolved:
            self._resolved[reference] = self._resolve(reference, reader)
        return self._resolved[reference]

    def _resolve(self, reference: str, reader: str) -> str:
        name, *place = reference.split(":")
        if not self._exists(name) or len(place) > 2 or (place and not place[-1].isdecimal()):
            raise ModelError(f"{reader} reads {reference}, which nothing in the file produces; {_INCOMPLETE}")
        argument, index = place[0] if len(place) == 2 else "", int(place[-1]) if place else 0
        ports = [Port("")] if name in self._sources else self._forms[name].ports
        if ports is None:
            return f"{name}:{self._port_of_unknown(name, argument, index)}"
        if argument and ports and ports[0].argument != ports[-1].argument:
            index += next((at for at, port in enumerate(ports) if port.argument == argument), len(ports))
        if index >= len(ports):
            raise ModelError(f"{reader} reads {reference}, but {name} has no such result")
        return f"{name}:{index}"

    def _port_of_unknown(self, name: str, argument: str, index: int) -> int:
        limits.check_limit(index, limits.RESULTS, f"the results of {name}")
        seen = self._read_of_unknown[name]
        # The order of its named outputs is unknown: all but the first to be read get the next free ports.
        in_order = not argument or not seen or (next(iter(seen))[0] == argument and index not in seen.values())
        return seen.setdefault((argument, index), index if in_order else max(seen.values()) + 1)

    def results_of_unknown(self, name: str) -> tuple[list[Port], Sequence[Shape | None]]:
        """The results of an unknown operator, and the stored shapes if it is certain which result each is for."""
        seen, stored = self._read_of_unknown[name], self._forms[name].stored
        count = max(seen.values(), default=0) + 1
        arguments = {argument for argument, _ in seen}
        certain = arguments <= {""} or (len(arguments) == 1 and count == len(stored))
        return [Port("")] * max(count, len(stored) if certain else 0), stored if certain else []

    def awaited(self, reference: str, reader: str) -> str:
        """The node of `^node`."""
        if not self._exists(name := reference[1:]):
            raise ModelError(f"{reader} waits for {name}, which is not in the file; {_INCOMPLETE}")
        return name

    def _exists(self, name: str) -> bool:
        return name in self._forms or name in self._sources
