"""Writing the chosen stretches as strips."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from groupinfo.graph import Network
from groupinfo.schemas.tflite import STRIP_COPY, STRIP_HALO
from groupinfo.tiling.builder import VIEW, Builder, Piece
from groupinfo.tiling.cuts import Cut
from groupinfo.tiling.rows import NO_ROWS, RowLayout, Rows
from groupinfo.tiling.rules import Rule
from groupinfo.tiling.strips import Strips, Turn
from groupinfo.tiling.survey import Survey


def rewrite(survey: Survey, cuts: Sequence[Cut]) -> Network:
    builder, step = Builder(survey.network), 0
    for cut in cuts:
        builder.ops += survey.ops[step : cut.task.start]
        _Writer(builder, survey, cut).write()
        step = cut.task.end
    builder.ops += survey.ops[step:]
    return builder.network()


class _Writer:
    def __init__(self, builder: Builder, survey: Survey, cut: Cut) -> None:
        self._builder, self._survey = builder, survey
        self._strips: list[Mapping[Rule, Turn]] = []
        strips = Strips(survey, cut.task.end, cut.task.method)
        for edges in pairwise(cut.edges):
            turns = list(strips.turns(cut.task.start, Rows(*sorted(edges)), self._earlier))
            self._strips.append({turn.rule: turn for turn in reversed(turns) if turn.wanted.some})
        self._halos: dict[str, Piece] = {}
        self._members: dict[tuple[str, str], list[Piece]] = defaultdict(list)
        """The finished rows of what outlives the stretch, by operator and result."""

    def _earlier(self, rule: Rule, _: Rows) -> Rows:
        return self._strips[-1][rule].wanted if self._strips and rule in self._strips[-1] else NO_ROWS

    def write(self) -> None:
        # All views of the inputs come first: each then keeps only its own rows alive, and strips reuse the others.
        reads = [_reads(strip) for strip in self._strips]
        results = {result.name for strip in self._strips for rule in strip for result in rule.results}
        views: list[dict[tuple[str, Rows], Piece]] = [{} for _ in reads]
        for needs, found in zip(reads, views):
            for name in needs:
                if name not in results:
                    tensor = self._survey.network.tensors[name]
                    found |= self._views(Piece(name, tensor, Rows(0, RowLayout.of(tensor).height)), needs[name])

        for strip, following, needs, found in zip(self._strips, [*self._strips[1:], {}], reads, views):
            for rule, turn in strip.items():
                for piece in self._run(turn, found):
                    self._set_aside(piece, turn, following.get(rule))
                    found |= self._views(piece, needs.get(piece.whole.name, {}))
        for (producer, name), members in self._members.items():
            self._builder.label = producer
            self._builder.join(members, Piece(name, members[0].whole, NO_ROWS))

    def _views(self, piece: Piece, needs: Mapping[Rows, str]) -> dict[tuple[str, Rows], Piece]:
        """A view has to start aligned, so it may have more rows than are needed."""
        period, views = RowLayout.of(piece.whole).period(self._survey.align), {}
        for rows, reader in needs.items():
            self._builder.label = reader
            views[piece.whole.name, rows] = self._builder.take(piece, rows.from_multiple(period, piece.rows.lo))
        return views

    def _run(self, turn: Turn, views: Mapping[tuple[str, Rows], Piece]) -> list[Piece]:
        """The wanted rows of each result."""
        builder, rule = self._builder, turn.rule
        builder.label = rule.op.name
        halos = [self._halos.pop(x.name) for x in rule.results if x.name in self._halos]
        if not turn.fresh.some:
            return halos
        operands = [builder.take(views[x.name, rows], rows) for x, rows in zip(rule.operands, turn.needs) if rows.some]
        fresh = [
            builder.take(piece, turn.fresh, STRIP_COPY if turn.owned.get(piece.whole.name) == turn.fresh else VIEW)
            for piece in rule.emit(builder, turn.made, operands)
        ]
        return [builder.join(pair) for pair in zip(halos, fresh)] if halos else fresh

    def _set_aside(self, piece: Piece, turn: Turn, following: Turn | None) -> None:
        """Keep the rows that outlive this strip. As views they would tie the rest of the piece to their place."""
        builder, name = self._builder, piece.whole.name
        builder.label = turn.rule.op.name
        if (owned := turn.owned.get(name, NO_ROWS)).some:
            self._members[turn.rule.op.name, name].append(builder.take(piece, owned, STRIP_COPY))
        if following and (halo := following.wanted.without(following.fresh)).some:
            self._halos[name] = builder.take(piece, halo, STRIP_HALO)


def _reads(strip: Mapping[Rule, Turn]) -> dict[str, dict[Rows, str]]:
    """By tensor: the rows that are read of it, and by which operator."""
    found: dict[str, dict[Rows, str]] = defaultdict(dict)
    for rule, turn in strip.items():
        for operand, rows in zip(rule.operands, turn.needs):
            if rows.some:
                found[operand.name].setdefault(rows, rule.op.name)
    return found
