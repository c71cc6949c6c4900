"""A network as the planner sees it: tasks that read and write sized tensors."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum

from msgspec import Struct

from groupinfo.graph import Network, Op, Role, Tensor
from groupinfo.graph.dims import ceil_div
from groupinfo.graph.order import predecessors
from groupinfo.ops import OPERATORS, Node, Trait
from groupinfo.planning.bodies import carriers, is_fixed
from groupinfo.planning.plan import PlanOptions
from groupinfo.planning.targets import Target

_LARGEST_FOLDED = 4096
"""A value up to this size that follows from shapes alone is known in advance, and needs no place."""

type Span = tuple[int, int]
"""A first and a last step, both included."""


class Purpose(Enum):
    SCRATCH = "What its kernel asks the runtime for."
    BODY = "Where its branches or its loop run."
    SIDE_BY_SIDE = "Where a vendor operator finds its members."


class Room(Struct, frozen=True):
    """Bytes that a task needs for its own step only. As a key, it stands beside the names of tensors."""

    task: int
    purpose: Purpose


type Key = str | Room


class Task(Struct, frozen=True):
    node: Node
    reads: tuple[str, ...]
    """Its operands in the arena, each once."""
    writes: tuple[Key, ...]
    """Its results in the arena, and its rooms."""
    scratch: tuple[int, ...]


class Workload(Struct, frozen=True):
    network: Network
    target: Target
    options: PlanOptions
    tasks: Sequence[Task]
    before: Sequence[Collection[int]]
    """For each task, those that must run first."""
    sizes: Mapping[Key, int]
    """The exact bytes of everything that needs a place."""
    padded: Mapping[Key, int]
    """The same, rounded up to the alignment."""
    inputs: tuple[str, ...]
    kept: frozenset[str]
    """What must still be there at the end."""
    on_top: tuple[str, ...]
    """Kept inputs that the runtime takes for dead once they are read. It would put scratch on any that lay low."""
    unknown: str | None

    def lifetimes(self, order: Sequence[int]) -> dict[Key, Span]:
        """In order of birth. Inputs are written at step -1, and what is kept lives one step past the last."""
        first: dict[Key, int] = dict.fromkeys(self.inputs, -1)
        last: dict[Key, int] = {}
        for step, index in enumerate(order):
            task = self.tasks[index]
            for name in task.reads:
                last[name] = step
            for key in task.writes:
                first[key] = step
        last.update(dict.fromkeys(self.kept, len(order)))
        return {key: (born, last.get(key, born)) for key, born in first.items()}


def round_up(size: int, alignment: int) -> int:
    return ceil_div(size, alignment) * alignment


def build_workload(
    network: Network,
    target: Target,
    options: PlanOptions,
    borrowed: Collection[str],
    rooms: Mapping[str, Mapping[Purpose, int]],
) -> Workload:
    """`borrowed` tensors lie in a caller's arena. `rooms` gives, by operator name, the bytes for each purpose."""
    tensors = network.tensors
    steps = [index for index, op in enumerate(network.ops) if _runs(op, tensors, target)]
    outputs = set(network.outputs)
    carrying = {name for op in network.ops if op.calls for name in carriers(op).values()}
    read = outputs.union(carrying, (name for index in steps for name in network.ops[index].reads))
    sizes: dict[Key, int] = {}
    unknown: list[str] = []

    def placed(names: Iterator[str]) -> tuple[str, ...]:
        found = []
        for name in names:
            tensor = tensors[name]
            folded = _folds(tensor, outputs) and not target.interprets and name not in carrying
            if folded or name in borrowed or tensor.role is Role.STATE:
                continue
            if (size := tensor.footprint) is None:
                unknown.append(tensor.note or f"{name} has no size")
            else:
                sizes[name] = size
                found.append(name)
        return tuple(found)

    inputs = placed(name for name in dict.fromkeys(network.inputs) if name in read or target.interprets)
    tasks: list[Task] = []
    for index in steps:
        op = network.ops[index]
        node = Node(op, tensors)
        writes: tuple[Key, ...] = placed(name for name in op.writes if name in read or _is_written(name, node, target))
        scratch = tuple(round_up(size, target.alignment) for size in target.scratch(node))
        if scratch or op.name in rooms:
            for purpose, size in {Purpose.SCRATCH: sum(scratch), **rooms.get(op.name, {})}.items():
                if size:
                    sizes[room := Room(len(tasks), purpose)] = size
                    writes += (room,)
        tasks.append(Task(node, tuple(name for name in dict.fromkeys(op.reads) if name in sizes), writes, scratch))

    kept = outputs.union(inputs if options.keep_inputs else ())
    padded = {key: round_up(size, options.align) for key, size in sizes.items()}
    asks = target.interprets and any(task.scratch or task.node.op.calls for task in tasks)
    return Workload(
        network,
        target,
        options,
        tasks,
        _ordering(network, steps),
        sizes,
        padded,
        inputs,
        frozenset(kept & sizes.keys()),
        inputs if asks and options.keep_inputs else (),
        next(iter(unknown), None),
    )


def _runs(op: Op, tensors: Mapping[str, Tensor], target: Target) -> bool:
    if op.kind == "barrier":
        return False
    return target.interprets or not op.writes or not all(tensors[name].constant for name in op.writes)


def _folds(tensor: Tensor, outputs: Collection[str]) -> bool:
    if tensor.constant or not is_fixed(tensor):
        return tensor.constant
    return tensor.nbytes is not None and tensor.nbytes <= _LARGEST_FOLDED and tensor.name not in outputs


def _is_written(unread: str, node: Node, target: Target) -> bool:
    """Whether a result that nothing reads still takes room. A mask, a statistic or a weight passed through does not."""
    op, tensor = node.op, node.tensors[unread]
    if target.interprets:
        return True
    if op.calls:
        return not is_fixed(tensor) and tensor.footprint is not None
    operator = OPERATORS[op.kind]
    optional = operator.views or Trait.ROW_WISE in operator.traits or tensor.footprint is None
    return unread == op.outputs[0] or not optional


def _ordering(network: Network, steps: Sequence[int]) -> list[set[int]]:
    """Data and control edges between steps, and a chain through all that touch state or act on the world."""
    task_of = {index: task for task, index in enumerate(steps)}
    state = {name for name, tensor in network.tensors.items() if tensor.role is Role.STATE}
    through: dict[int, set[int]] = {}
    before: list[set[int]] = []
    last_effect = None
    for index, (op, earlier) in enumerate(zip(network.ops, predecessors(network.ops))):
        tasks = set()
        for other in earlier:
            if other in task_of:
                tasks.add(task_of[other])
            else:
                tasks |= through[other]
        if index not in task_of:
            through[index] = tasks
            continue
        if Trait.STATEFUL in OPERATORS[op.kind].traits or (state and not state.isdisjoint(op.reads + op.writes)):
            if last_effect is not None:
                tasks.add(last_effect)
            last_effect = len(before)
        before.append(tasks)
    return before
