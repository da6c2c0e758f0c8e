"""The names of columns, and what a user's name for one means."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from service.domain.deadline import checkpoint
from service.errors import Unanswerable, listed, quoted
from service.tables.structure.cells import plain_name

# A series' name has a comma between its tags.
_MOST_PIECES = 32


def _by_plain_name(spellings: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    meanings: dict[str, set[int]] = {}
    for spelling, index in spellings:
        checkpoint()
        meanings.setdefault(plain_name(spelling), set()).add(index)
    return {name: sorted(indexes) for name, indexes in meanings.items()}


class Names:
    """Finds what a user's name means: the name itself, then in any case or spacing, then by another name for it."""

    def __init__(self, names: Sequence[str], aliases: Iterable[tuple[str, int]] = ()) -> None:
        self._names, self._aliases = names, aliases
        self._exact = {name: index for index, name in enumerate(names)}

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return _by_plain_name(self._aliases) | _by_plain_name(self._exact.items())

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        found = self._loose.get(plain_name(name), [])
        if len(found) > 1:
            matches = listed(self._names[index] for index in found)
            raise Unanswerable("ambiguous_column", f"{quoted(name)} could be any of {matches}. Give one in full.")
        return found[0] if found else None

    def get(self, name: str) -> int | None:
        """As `find`, but None for a name that could mean several."""
        try:
            return self.find(name)
        except Unanswerable:
            return None


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken: dict[str, int] = {}
    for name in names:
        unique = name
        while unique in taken:
            taken[name] += 1
            unique = f"{name}_{taken[name]}"
        taken[unique] = 1
    return list(taken)


def rejoined(pieces: Sequence[str], names: Iterable[str]) -> list[str]:
    """Put together again the names that a list divided at their own commas, unless each piece is a name too."""
    if len(pieces) < 2:
        return list(pieces)
    by_pieces = {tuple(map(plain_name, name.split(","))): name for name in names}
    plain = [plain_name(piece) for piece in pieces]
    longest = min(max(map(len, by_pieces), default=1), _MOST_PIECES)
    found, start = [], 0
    while start < len(pieces):
        checkpoint()
        runs = (tuple(plain[start : start + count]) for count in range(longest, 1, -1))
        run = next((run for run in runs if run in by_pieces), ())
        if len(run) < 2 or all((piece,) in by_pieces for piece in run):
            found.append(pieces[start])
            start += 1
        else:
            found.append(by_pieces[run])
            start += len(run)
    return found
