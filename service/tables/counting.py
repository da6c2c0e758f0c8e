"""Sizing up a body before it is parsed."""

import numpy as np

CHUNK = 1 << 18


def count_byte(data: bytes, byte: bytes) -> int:
    """`bytes.count`, several times faster."""
    if len(data) < 1 << 15:
        return len(data) - len(data.replace(byte, b""))
    view = np.frombuffer(data, np.uint8)
    # A search is quicker still where the byte is absent, and ends at once where it is common.
    starts = (at for at in range(0, len(view), CHUNK) if data.find(byte, at, at + CHUNK) >= 0)
    return sum(int(np.count_nonzero(view[at : at + CHUNK] == byte[0])) for at in starts)


def count_lines(data: bytes) -> int:
    return count_byte(data, b"\n")
