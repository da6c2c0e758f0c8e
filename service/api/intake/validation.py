"""Options from the query string, a form and the JSON object, checked together by one model."""

import contextlib
import csv
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from service.api.intake.fields import Form, forms_of, lifted_fields, parts_of
from service.api.problems import FieldError, Invalid
from service.api.requests import Request
from service.domain.series.transforms import TRANSFORMS
from service.errors import Unanswerable, quoted
from service.settings import Limits

R = TypeVar("R", bound=Request)
MOST_ERRORS = 10
WORDS = {"true": True, "false": False, "null": None}


def _typed(text: str) -> Any:
    """What a piece of a query string would be in JSON. Anything else stays text, for the model to refuse."""
    for convert in (int, float, orjson.loads):
        with contextlib.suppress(ValueError):
            return convert(text)
    return WORDS.get(text.lower(), text)


def _items(text: str) -> list[str]:
    """A comma-separated list. An item that holds a comma goes in double quotes, as in CSV."""
    try:
        return [item.strip() for item in next(csv.reader([text], skipinitialspace=True, strict=True))]
    except csv.Error:
        return [item.strip() for item in text.split(",")]


def _from_text(model: type[Request], pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, text in pairs:
        is_list, is_text = forms_of(model).get(name, Form(is_list=False, is_text=True))
        if not text:  # a dashboard's unset variable
            continue
        takes_json = is_list or name in lifted_fields(model)
        if takes_json and text.startswith(("[", "{")) and isinstance(parsed := _typed(text), list | dict):
            _set(options, name, parsed)
        elif not is_list:
            _set(options, name, text if is_text else _typed(text))
        elif isinstance(items := options.setdefault(name, []), list):
            items += _items(text) if is_text else map(_typed, _items(text))
    return options


def _set(options: dict[str, Any], name: str, value: Any) -> None:
    known = options.setdefault(name, value)
    if known is not value and not (isinstance(known, type(value)) and known == value):
        raise Unanswerable("conflicting_option", f"{quoted(name)} is given twice, with different values. Give it once.")


def _models_in(hint: Any) -> Iterator[type[BaseModel]]:
    return (part for part in parts_of(hint) if isinstance(part, type) and issubclass(part, BaseModel))


def _unknown_name(model: type[BaseModel], path: tuple[int | str, ...]) -> str:
    for step in path[:-1]:
        if step in model.model_fields:
            model = next(_models_in(model.model_fields[str(step)].annotation), model)
    name = str(path[-1])[:60].lower()
    nested = [
        key
        for key, field in model.model_fields.items()
        for inner in _models_in(field.annotation)
        if name in inner.model_fields
    ]
    if nested:
        return f"is not known here; it goes inside {quoted(nested[0])}"
    nearest = get_close_matches(name, model.model_fields, 1, 0.5)
    return (
        f"is not known; did you mean {quoted(nearest[0])}?"
        if nearest
        else f"is not known; use {', '.join(model.model_fields)}"
    )


def _describe(model: type[BaseModel] | None, path: tuple[int | str, ...], error: ErrorDetails) -> FieldError:
    """An error in plain words. Only names are echoed, cut short; never values."""
    path = tuple(
        step for step in path if isinstance(step, int) or not step.startswith(("function-", "list[", "dict[", "str["))
    )
    if path[:1] in (("time",), ("period",), ("start",), ("step",)):  # unions, whose errors name each member
        path = (path[0], *(step for step in path if isinstance(step, int)))
    pointer = "".join("/" + str(step)[:40].replace("~", "~0").replace("/", "~1") for step in path)
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:40]}" for step in path).removeprefix(".")
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    message = message.replace("Tuple should", "List should")
    if model and error["type"] == "extra_forbidden":
        message = _unknown_name(model, path)
    elif error["type"] == "string_pattern_mismatch":
        message = f"should be one of {', '.join(TRANSFORMS)}; diff takes a lag (diff:12) and rolling_sum needs a window"
    elif error["type"] == "model_type":
        message = "should be a JSON object"
    elif error["type"] == "tuple_type":
        message = "should be a valid list"
    elif error["type"] in ("float_type", "finite_number") and path[0] in ("series", "regressors", "other"):
        message = "should be a finite number, or null for a missing value"
    joint = " " if message.startswith(("should", "is ")) else ": "
    detail = f"{where or 'The request'}{joint}{message[0].lower()}{message[1:]}"
    return FieldError(pointer, detail if detail.endswith("?") else f"{detail}.")


def invalid(error: ValidationError, model: type[BaseModel] | None = None, under: tuple[str, ...] = ()) -> Invalid:
    details = error.errors(include_url=False, include_input=False, include_context=False)
    code = "unknown_option" if details[0]["type"] == "extra_forbidden" else "invalid_request"
    errors: dict[str, FieldError] = {}
    for detail in details[:MOST_ERRORS]:
        described = _describe(model, (*under, *detail["loc"]), detail)
        errors.setdefault(described.pointer, described)
    return Invalid(code, list(errors.values()), max(len(details) - MOST_ERRORS, 0))


def validate(model: type[R], members: dict[str, Any], pairs: list[tuple[str, str]], limits: Limits) -> R:
    if pairs:
        for name, value in _from_text(model, pairs).items():
            _set(members, name, value)
    try:
        request = model.model_validate(members)
    except ValidationError as error:
        raise invalid(error, model) from None
    for limit, amount, what in request.demands():
        limits.require(limit, amount, what, Unanswerable)
    return request
