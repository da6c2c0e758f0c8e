"""What is written beside the numbers of a column: a unit, a currency, a multiplier or a publisher's flag."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from service.domain.results import Note
from service.errors import listed, quoted
from service.tables.structure.cells import CURRENCY_PATTERN

_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_SMALL_PREFIXES = {"m": 1e-3, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "n": 1e-9}
_BINARY_PREFIXES = {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTP", 1)}
_DURATIONS = {f"{prefix}s": size for prefix, size in _SMALL_PREFIXES.items()} | {"s": 1.0, "sec": 1.0}
_DURATIONS |= {"min": 60.0, "mins": 60.0, "h": 3600.0, "hour": 3600.0, "hours": 3600.0}
_DURATIONS |= {"d": 86_400.0, "day": 86_400.0, "days": 86_400.0, "week": 604_800.0, "weeks": 604_800.0}
# Each family gives the size of its units in terms of one of them.
_FAMILIES = [
    _DURATIONS,
    *(
        {prefix + base: size for prefix, size in (_PREFIXES | _BINARY_PREFIXES).items()}
        for base in ("B", "B/s", "Bps", "b", "b/s", "bps", "bit", "bit/s")
    ),
    *(
        {prefix + base: size for prefix, size in (_PREFIXES | _SMALL_PREFIXES).items()}
        for base in ("W", "Wh", "V", "A", "Hz", "J", "g", "m", "Pa", "L")
    ),
]
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "Mio": 1e6, "Mio.": 1e6, "B": 1e9, "Bil": 1e9, "bn": 1e9}
_MULTIPLIERS |= {"Mrd": 1e9, "Mrd.": 1e9, "T": 1e12, "Tri": 1e12}
# Provisional, estimated, revised and the like, as statistical offices mark them.
_FLAG = re.compile(r" [bcdefnprsuz]{1,3}| ?(\*+|†|\([A-Za-z]\)|\[[a-z]\])").fullmatch
_CURRENCY = re.compile(CURRENCY_PATTERN).fullmatch


class Units(NamedTuple):
    """The unit of a column, and what to multiply by for each suffix that agrees with it."""

    name: str | None
    factors: dict[str, float]
    notes: tuple[Note, ...] = ()


def common_unit(counts: Mapping[str, int], title: str) -> Units:
    """Settle on one unit, given how many cells have each suffix, with its leading space if it had one."""
    suffixes = sorted(counts, key=lambda suffix: (-counts[suffix], suffix))
    written = [suffix for suffix in suffixes if suffix]
    if not written:
        return Units(None, {"": 1.0})
    unit = written[0].strip()
    if "" in counts and _FLAG(written[0]):
        flags = [suffix for suffix in written if _FLAG(suffix)]
        message = f"In {title}, the flags after some numbers were ignored: {listed(map(str.strip, flags), 5)}."
        return Units(None, dict.fromkeys(["", *flags], 1.0), (Note("flags_ignored", message),))
    # After a space, a lone letter is more often a unit: bytes, kelvins.
    alone = suffixes == written[:1] and len(unit) == 1 and written[0] != unit
    if not alone and all(suffix.strip() in _MULTIPLIERS for suffix in written):
        factors = {suffix: _MULTIPLIERS[suffix.strip()] for suffix in written}
        meanings = ", ".join(sorted({f"{suffix.strip()} as {size:,.0f}" for suffix, size in factors.items()}))
        return Units(None, factors | {"": 1.0}, (Note("units", f"In {title}, suffixes were read: {meanings}."),))
    if suffixes[0] == "" and not _CURRENCY(unit):
        return Units(None, {"": 1.0})
    sizes = next((family for family in _FAMILIES if unit in family), {unit: 1.0})
    factors = {suffix: sizes[suffix.strip()] / sizes[unit] for suffix in written if suffix.strip() in sizes}
    if _CURRENCY(unit):
        factors[""] = 1.0
    others = sorted({suffix.strip() for suffix, factor in factors.items() if factor != 1})
    converted = f"; cells in {listed(others)} were converted" if others else ""
    return Units(unit, factors, (Note("units", f"The values of {title} are in {quoted(unit)}{converted}."),))
