"""Measuring, wrapping and inking text. Widths are DejaVu Sans's, which is wider than the fonts a browser puts in its
place, so what fits in a PNG fits in an SVG."""

import math
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.ft2font import LoadFlags
from numpy.typing import NDArray

DPI = 72  # at which a point is a pixel
MEASURED_AT = 100  # points
FIXED_POINT = 65536  # FreeType gives an advance in these parts of a pixel
UNKNOWN_WIDTH = 1.1  # ems, enough for a Chinese character in a browser's font
PHASES = 3  # places within a pixel at which a glyph may start
UNPRINTABLE = frozenset(("Cc", "Cf", "Cs", "Cn", "Zl", "Zp"))


class Font(NamedTuple):
    size: float
    bold: bool = False

    @property
    def em(self) -> int:
        return math.ceil(self.size)

    @property
    def ascent(self) -> int:
        """Pixels from the top of a line's mask to its baseline."""
        return self.em * 3 // 2


def _file(bold: bool) -> Path:
    return Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")


@lru_cache(maxsize=4096)
def _measured(character: str, bold: bool) -> tuple[str, float]:
    """What the bundled font draws for a character, and its width in ems."""
    face = get_font(_file(bold))  # matplotlib keeps one of these mutable objects for each thread
    if not face.get_char_index(ord(character)):
        return "\N{REPLACEMENT CHARACTER}", UNKNOWN_WIDTH
    face.set_size(MEASURED_AT, DPI)
    glyph = face.load_char(ord(character), LoadFlags.NO_HINTING)
    return character, glyph.linearHoriAdvance / FIXED_POINT / MEASURED_AT


def width_of(text: str, font: Font) -> float:
    return font.size * sum([_measured(character, font.bold)[1] for character in text])


@lru_cache(maxsize=4096)
def _glyph(character: str, font: Font, phase: int) -> NDArray[np.uint8]:
    """The ink of one character, starting an em and `phase` parts of a pixel from the left."""
    renderer = RendererAgg(4 * font.em, 2 * font.em, DPI)
    face = FontProperties(fname=_file(font.bold), size=font.size)
    renderer.draw_text(renderer.new_gc(), font.em + phase / PHASES, font.ascent, character, face, 0)
    return np.asarray(renderer.buffer_rgba())[:, :, 3].copy()


def ink(text: str, font: Font) -> NDArray[np.uint8]:
    """A line as a mask, with an em to spare on the left. Kept glyphs make this ten times quicker than the renderer."""
    mask = np.zeros((2 * font.em, math.ceil(width_of(text, font)) + 4 * font.em + 1), np.uint8)
    x = 0.0
    for character in text:
        shown, advance = _measured(character, font.bold)
        left, phase = divmod(round(x * PHASES), PHASES)
        cell = mask[:, left : left + 4 * font.em]
        np.maximum(cell, _glyph(shown, font, phase), out=cell)
        x += advance * font.size
    return mask


def printable(text: str) -> str:
    """Without the characters that XML forbids, or that would break or reorder a line."""
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(character) in UNPRINTABLE else character for character in text)


def shortened(text: str, font: Font, room: float) -> str:
    if width_of(text, font) <= room:
        return text
    used = width_of("…", font)
    for count, character in enumerate(text):
        used += width_of(character, font)
        if used > room:
            return text[:count].rstrip() + "…"
    return text


def wrapped(text: str, font: Font, room: float, most: int) -> list[str]:
    """At most `most` lines, the last cut short if need be."""
    lines: list[str] = []
    used = room
    for word in text.split():
        length = width_of(f" {word}", font)
        if used + length > room and len(lines) < most:
            lines.append(word)
            used = length
        elif lines:
            lines[-1] += f" {word}"
            used += length
    return [shortened(line, font, room) for line in lines]
