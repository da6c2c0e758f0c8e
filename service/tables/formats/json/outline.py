"""The outline of a JSON text, found without parsing it: its size, and where its longest array can be cut."""

# In a kernel, `in` is a loop and comparisons are not.
# ruff: noqa: SIM109

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numba
import numpy as np
import orjson

from service.domain.deadline import checkpoint
from service.domain.numerics.kernels import INT, kernel
from service.domain.numerics.packs import uncounted
from service.errors import Unreadable
from service.settings import Limits
from service.tables.times.stamps import BYTES, Bytes, Integers

# The parser holds the GIL, and makes an object of every item, so it is given this much at a time.
PIECE = 1 << 17
_NEWLINE, _QUOTE, _COMMA, _OPEN_ARRAY, _BACKSLASH, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b'\n",[\\]{}'


class Outline(NamedTuple):
    """`cuts` runs from the opening to the closing bracket of the longest array, through some of its commas.

    For JSON lines it runs through line ends instead, from just before the text to its end.
    """

    cuts: list[int]
    lines: bool


@uncounted
def _end_of_string(text: Bytes, at: int) -> int:
    # Escapes are looked for only at a quote, so that no step waits for the byte before it.
    while True:
        while at < len(text) and text[np.uint64(at)] != _QUOTE:
            at += 1
        before = at - 1
        while text[np.uint64(before)] == _BACKSLASH:
            before -= 1
        if at == len(text) or (at - before) % 2:
            return at
        at += 1


@kernel(BYTES, INT, numba.int64[:, ::1])
def _scan(text: Bytes, deepest: int, cuts: Integers) -> tuple[int, int, int, int, int, int, int]:
    opened, commas, last_cut = np.zeros((3, deepest + 2), np.int64)
    depth = items = values = found = most = start = end = level = at = 0
    while at < len(text):
        byte = text[np.uint64(at)]  # an unsigned index is not tested for wrapping
        if _COMMA < byte < _OPEN_ARRAY:
            pass
        elif byte == _QUOTE:
            at = _end_of_string(text, at + 1)
        elif byte == _COMMA or (byte == _NEWLINE and depth == 0):
            items += 1
            commas[depth] += 1
            if at - last_cut[depth] > PIECE and found < len(cuts):
                cuts[found, 0], cuts[found, 1], last_cut[depth] = at, depth, at
                found += 1
        elif byte == _OPEN_ARRAY or byte == _OPEN_OBJECT:
            values += depth == 0
            depth += 1
            if depth > deepest:
                break
            opened[depth], last_cut[depth], commas[depth] = at, at, 0
        elif (byte == _CLOSE_ARRAY or byte == _CLOSE_OBJECT) and depth:
            if byte == _CLOSE_ARRAY and commas[depth] > most:
                most, start, end, level = commas[depth], opened[depth], at, depth
            depth -= 1
        at += 1
    return depth, items, values, found, start, end, level


def outline(data: bytes, limits: Limits) -> Outline:
    """Also refuses a text that is too deep or has too many items."""
    cuts = np.empty(((len(data) // PIECE + 1) * min(limits.max_json_depth, 16), 2), np.int64)
    depth, items, values, found, start, end, level = _scan(np.frombuffer(data, np.uint8), limits.max_json_depth, cuts)
    limits.require("max_json_depth", depth, "levels of nesting")
    limits.require("max_cells", items, "items in the JSON body")
    if values > 1:
        start, end, level = -1, len(data), 0
    inside = [at for at, its_level in cuts[:found].tolist() if its_level == level and start < at < end]
    return Outline([start, *inside, end], lines=values > 1)


def parse(text: bytes, offset: int = 0) -> Any:
    """Parse a part of the body that starts at a byte offset."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        try:
            return json.loads(text, parse_int=float)  # Python writes a gap as NaN, which orjson refuses
        except ValueError:
            detail = f"The body is not valid JSON near byte {offset + error.pos}: {error.msg}. Correct it there."
            raise Unreadable("invalid_json", detail) from None


def pieces(data: bytes, shape: Outline) -> Iterator[list[Any]]:
    """The items between the cuts, some at a time."""
    for before, after in pairwise(shape.cuts):
        checkpoint()
        piece = data[before + 1 : after]
        if shape.lines:
            piece = b",".join(line for line in piece.split(b"\n") if line.strip())
        yield parse(b"[" + piece + b"]", before)
