"""What is written beside the numbers of a column: a unit, a currency, a multiplier or a publisher's flag."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from service.domain.results import Note
from service.errors import listed, quoted
from service.tables.structure.cells import CURRENCY_PATTERN, MULTIPLIER_PATTERN, MULTIPLIERS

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
# A multiplier with a currency, as in $2K, or before a unit, as in 2K req/s.
_MULTIPLIED = re.compile(rf"({CURRENCY_PATTERN})? ?({MULTIPLIER_PATTERN})( .+)?").fullmatch
# Provisional, estimated, revised and the like, as statistical offices mark them. A symbol is never a unit.
_SYMBOL_FLAG = re.compile(r" ?([*#†‡¹⁾]+|\([A-Za-z]{1,3}\)|\[[a-z]{1,3}\])$")
_LETTER_FLAG = re.compile(r" [bcdefinprsuz]{1,3}|[bepr]| ?[A-FPR]").fullmatch
_CURRENCY = re.compile(CURRENCY_PATTERN).fullmatch


class Units(NamedTuple):
    """The unit of a column, and what to multiply by for each suffix that agrees with it."""

    name: str | None
    factors: dict[str, float]
    notes: tuple[Note, ...] = ()


def _flag_in(suffix: str, with_letters: bool) -> str:
    if with_letters and _LETTER_FLAG(suffix):
        return suffix
    found = _SYMBOL_FLAG.search(suffix)
    return found[0] if found else ""


def _without_multiplier(suffix: str) -> tuple[str, float]:
    """The currency or unit that stands beside a multiplier, and the multiplier's size."""
    found = _MULTIPLIED(suffix)
    unit = found and (found[1] or "") + (found[3] or "")
    return (unit, MULTIPLIERS[found[2]]) if found and unit else (suffix, 1.0)


def _unit_of(counts: Counter[str], title: str) -> Units:
    suffixes = sorted(counts, key=lambda suffix: (-counts[suffix], suffix))
    written = [suffix for suffix in suffixes if suffix]
    if not written:
        return Units(None, {"": 1.0})
    unit = written[0].strip()
    # After a space, a lone letter is more often a unit: bytes, kelvins.
    alone = suffixes == [f" {unit}"] and len(unit) == 1
    if not alone and all(suffix.strip() in MULTIPLIERS for suffix in written):
        factors = {suffix: MULTIPLIERS[suffix.strip()] for suffix in written}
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


def common_unit(counts: Mapping[str, int], title: str) -> Units:
    """Settle on one unit, given how many cells have each suffix, with its leading space if it had one."""
    written = [suffix for suffix in counts if suffix and not _SYMBOL_FLAG.match(suffix)]
    # A letter that every cell has is a unit. So is a multiplier, unless other letters stand beside it.
    with_letters = (
        len(counts) > 1
        and all(map(_LETTER_FLAG, written))
        and not all(suffix.strip() in MULTIPLIERS for suffix in written)
        and ("" in counts or not {suffix.strip() for suffix in written} <= {"C", "F"})
    )
    flags = {suffix: _flag_in(suffix, with_letters) for suffix in counts}
    # A multiplier that every cell has is part of the unit.
    scaled = {suffix: (suffix.removesuffix(flag), 1.0) for suffix, flag in flags.items()}
    if len(set(scaled.values())) > 1:
        scaled = {suffix: _without_multiplier(unit) for suffix, (unit, _) in scaled.items()}
    plain: Counter[str] = Counter()
    for suffix, (unit, _) in scaled.items():
        plain[unit] += counts[suffix]
    name, known, notes = _unit_of(plain, title)
    factors = {suffix: known[unit] * size for suffix, (unit, size) in scaled.items() if unit in known}
    if found := sorted({flag.strip() for flag in flags.values() if flag}):
        notes += (Note("flags_ignored", f"In {title}, the flags after some numbers were ignored: {listed(found, 5)}."),)
    return Units(name, factors, notes)
