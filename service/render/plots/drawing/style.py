"""The colours of the plots. Hues follow Okabe and Ito's palette, which stays distinct under colour blindness."""

from typing import Literal

Colour = Literal["paper", "ink", "muted", "grid", "axis", "data", "accent", "third"]

THEMES: dict[str, dict[Colour, str]] = {
    "light": {
        "paper": "#ffffff",
        "ink": "#17212b",
        "muted": "#5a6672",
        "grid": "#eaeef2",
        "axis": "#a9b3bd",
        "data": "#0072b2",
        "accent": "#d55e00",
        "third": "#009e73",
    },
    "dark": {
        "paper": "#171c23",
        "ink": "#e8edf2",
        "muted": "#9ba7b4",
        "grid": "#272e38",
        "axis": "#566170",
        "data": "#56b4e9",
        "accent": "#f0a030",
        "third": "#3cc9a0",
    },
}
