"""What a client's Accept and Accept-Encoding headers ask for (RFC 9110, section 12.5)."""

from collections.abc import Mapping
from typing import NamedTuple

MOST_CHOICES = 32


class _Choice(NamedTuple):
    name: str
    parameters: frozenset[str]
    quality: float


def _choice(text: str) -> _Choice:
    name, *parameters = text.lower().replace(" ", "").replace('"', "").split(";")
    quality = next((one.removeprefix("q=") for one in parameters if one.startswith("q=")), "1")
    try:
        weight = min(1.0, float(quality))
    except ValueError:
        weight = 1.0
    return _Choice(name, frozenset(one for one in parameters if not one.startswith(("q=", "charset="))), weight)


def _choices(header: str) -> list[_Choice]:
    return [_choice(text) for text in header.split(",", MOST_CHOICES)[:MOST_CHOICES]]


def _closeness(choice: _Choice, offer: _Choice) -> int:
    """How exactly a choice names what is offered; 0 if it does not.

    An offer with a parameter must be asked for with it: `text/plain` alone is no request for gauges.
    """
    if not offer.parameters <= choice.parameters:
        return 0
    if choice.name == offer.name:
        return 3 + len(offer.parameters)
    return {f"{offer.name.partition('/')[0]}/*": 2, "*/*": 1, "*": 1}.get(choice.name, 0)


def _merit(offer: _Choice, choices: list[_Choice]) -> tuple[float, int, int]:
    """The quality of the choice that names an offer most exactly, how exactly, and how early in the header."""
    closeness, earliness = max((_closeness(choice, offer), -place) for place, choice in enumerate(choices))
    return choices[-earliness].quality if closeness else 0.0, closeness, earliness


def preferred(header: str, offers: Mapping[str, str]) -> str | None:
    """The key of the offer that a header likes best, or the first of several; None if it takes none."""
    choices = _choices(header)
    merits = {key: _merit(_choice(offer), choices) for key, offer in offers.items()}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] > 0 else None
