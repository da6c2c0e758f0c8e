"""A JSON request as a dict, with its arrays of numbers lifted straight into NumPy.

Lifting only ever gives what plain parsing would: on any doubt the body is parsed plainly, and the request's model
judges the result either way.
"""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import orjson
import simdjson

from service.errors import Unreadable
from service.settings import Limits
from service.tables.counting import CHUNK, count_byte

# simdjson cannot copy a null into a buffer, so nulls are first spelled as this number, then counted back out.
GAP_TEXT = "7e93"
GAP = float(GAP_TEXT)
OPENS, CLOSES = (np.isin(np.arange(256), list(marks + b" \t\r\n")) for marks in (b"[,:", b",]}"))
OPTION_ITEMS = 100_000  # more than any request's options hold
CONTAINER_WEIGHT = 20  # a parsed array or object takes the memory of about this many numbers
# Everything up to the next NaN that is an array's item: one in a string, or that is a name's value, is passed over.
# The last branch never matches. Without it, Python 3.11.2 stays where the branch before it failed.
UP_TO_NAN = re.compile(rb'((?:[^"N:]++|"(?:[^"\\]++|\\.?)*+"?|:\s*+(?:NaN)?|N(?!aN)|(?!))*+)(?:NaN|\Z)', re.DOTALL)


class NotLiftable(Exception):
    """The body needs plain parsing."""


def _may_hold_null(body: bytes) -> bool:
    """A search for one letter runs at memory speed, and numbers hold no u."""
    at = 0
    for _ in range(16 + len(body) // 4096):
        at = body.find(b"u", at + 1)
        if at < 0 or body[at - 1 : at + 3] == b"null":
            return at >= 0
    return True


def _respell_nulls(body: bytes) -> tuple[bytearray, int]:
    """A copy with `GAP_TEXT` for each null that stands alone, and how many there were."""
    text, nulls = bytearray(body), 0
    view = np.frombuffer(text, np.uint8)
    words = np.ndarray((max(len(text) - 3, 0),), "S4", text, strides=(1,))  # the four bytes from each position
    for start in range(2, len(view) - 3, CHUNK):
        at = np.flatnonzero(view[start : min(start + CHUNK, len(view) - 3)] == ord("u")) + (start - 1)
        at = at[(words[at] == b"null") & OPENS[view[at - 1]] & CLOSES[view[at + 4]]]
        words[at] = GAP_TEXT
        nulls += len(at)
    return text, nulls


class _Lifter:
    def __init__(self, body: bytes, arrays: Collection[str], limits: Limits) -> None:
        self.arrays, self.limits = arrays, limits
        # What is still to be accounted for. simdjson flattens nested arrays in silence, which the brackets betray.
        self.text: bytes | bytearray
        self.text, self.nulls = _respell_nulls(body) if _may_hold_null(body) else (body, 0)
        self.has_nulls = self.nulls > 0
        self.brackets = count_byte(body, b"[")

    def document(self) -> dict[str, Any]:
        root: Any = simdjson.Parser().parse(self.text)
        if isinstance(root, simdjson.Array):
            fields = {"series": self.numbers(root)}
        else:
            fields = {
                key: self.data(root[key]) if key in self.arrays else self.option(root[key]) for key in self.keys(root)
            }
        if self.nulls or self.brackets:
            raise NotLiftable
        return fields

    def keys(self, node: Any) -> list[str]:
        self.limits.require("max_batch_series", len(node), "names in one JSON object")
        keys = list(node.keys())
        names = "".join(keys)
        if len(set(keys)) < len(keys) or GAP_TEXT in names:
            raise NotLiftable
        if "[" in names and b"\\" not in self.text:
            self.brackets -= names.count("[")
        return keys

    def numbers(self, node: Any) -> Any:
        self.limits.require("max_values", len(node), "values")
        self.brackets -= 1
        try:
            values = np.frombuffer(node.as_buffer(of_type="d"))
        except TypeError:
            if isinstance(node[0], str):  # times
                return node.as_list()
            raise NotLiftable from None
        if self.has_nulls:
            gaps = np.flatnonzero(values == GAP)
            self.nulls -= len(gaps)
            values = np.require(values, requirements="W")
            values[gaps] = np.nan
        return values

    def data(self, node: Any) -> Any:
        if isinstance(node, simdjson.Object):
            members = ((key, node[key]) for key in self.keys(node))
            return {
                key: self.numbers(one) if isinstance(one, simdjson.Array) else self.option(one) for key, one in members
            }
        return self.numbers(node) if isinstance(node, simdjson.Array) else self.option(node)

    def option(self, node: Any, depth: int = 2) -> Any:
        if isinstance(node, simdjson.Object | simdjson.Array):
            self.limits.require("max_json_depth", depth, "levels of nesting")
            if isinstance(node, simdjson.Object):
                return {key: self.option(node[key], depth + 1) for key in self.keys(node)}
            if len(node) > 1000:
                raise NotLiftable
            self.brackets -= 1
            return [self.option(item, depth + 1) for item in node]
        if isinstance(node, str) and GAP_TEXT in node:
            raise NotLiftable
        if node == GAP:
            self.nulls -= 1
            return None
        return node


def parse_plainly(body: bytes, limits: Limits) -> dict[str, Any]:
    containers = count_byte(body, b"[") + count_byte(body, b"{")
    limits.require(
        "max_cells", containers * CONTAINER_WEIGHT, f"JSON arrays and objects, at {CONTAINER_WEIGHT} cells each"
    )
    try:
        root = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            limits.require("max_json_depth", np.inf, "levels of nesting")
        raise Unreadable(
            "invalid_json",
            f"The JSON is malformed at line {error.lineno}, column {error.colno} (position {error.pos}): {error.msg}. "
            "Names take double quotes, numbers must be finite, and a missing value is null.",
        ) from None
    return root if isinstance(root, dict) else {"series": root}


def _with_nulls_for_nans(body: bytes) -> bytes:
    """Python's `json.dumps` writes a gap as NaN, which is not JSON."""
    if b"N" not in body or b"NaN" not in body:  # one letter is found at memory speed
        return body
    return b"null".join(UP_TO_NAN.findall(body)[:-1])  # the last match is the empty one at the end


def parse(body: bytes, arrays: Collection[str], limits: Limits) -> dict[str, Any]:
    """The members of a JSON object, of which those named in `arrays` are lifted. A bare array is its `series`."""
    if len(body) > 2 * limits.max_values:
        # Parsing takes 20 bytes an item, so a body with far too many is refused on its commas. Times double them.
        items = count_byte(body, b",")
        limits.require("max_cells", items, "JSON items")
        if items > limits.max_values + OPTION_ITEMS:
            values = items - OPTION_ITEMS
            limits.require("max_values", values / 2 if b'"time"' in body else values, "values")
        if count_byte(body, b":") > OPTION_ITEMS:  # names, or times of day; telling which is dearer
            limits.require("max_batch_series", body.count(b'":') - OPTION_ITEMS, "names in one JSON object")
    body = _with_nulls_for_nans(body)
    try:
        return _Lifter(body, arrays, limits).document()
    except (NotLiftable, ValueError, RuntimeError, KeyError):
        return parse_plainly(body, limits)
