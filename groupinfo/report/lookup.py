"""Finding what a user means by a name."""

from collections.abc import Collection

from groupinfo.errors import UsageError, not_found
from groupinfo.groups import Group
from groupinfo.inference.binding import resolve
from groupinfo.report.names import could_stand_for
from groupinfo.study import Study

_CANDIDATES = 8


def whole_name(study: Study, what: str, name: str, known: Collection[str]) -> str:
    """`name` may lack `:0`, be an alias, or be shortened with `...` as the reports show it."""
    if found := resolve(name, known, study.model.aliases):
        return found
    candidates = [other for other in known if could_stand_for(name, other)]
    if not candidates:
        raise not_found(what, name, known)
    if len(candidates) > 1:
        listing = "".join(f"\n  {other}" for other in candidates[:_CANDIDATES])
        raise UsageError(f"{name} could be any of {len(candidates):,} names, such as:{listing}")
    return candidates[0]


def find_group(study: Study, name: str) -> Group:
    groups = {group.name: group for group in study.groups}
    return groups[whole_name(study, "group", name, groups)]
