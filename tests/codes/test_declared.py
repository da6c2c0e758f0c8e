"""Each code in the source is declared, and the manual lists them."""

import ast
from pathlib import Path

import service.app  # noqa: F401, which defines every kind of refusal
from service import codes
from service.codes.__main__ import page
from service.errors import Refusal

ROOT = Path(__file__).parents[2]
NODES = [node for file in ROOT.glob("service/**/*.py") for node in ast.walk(ast.parse(file.read_text("utf-8")))]


def kinds_of(kind):
    return [kind.__name__, *(name for child in kind.__subclasses__() for name in kinds_of(child))]


def places_of_the_code():
    """By name, each class or function that takes a code, and which argument that is."""
    places = dict.fromkeys(("Note", *kinds_of(Refusal)), 0)
    for node in NODES:
        if isinstance(node, ast.FunctionDef) and node.name != "__init__":
            arguments = [argument for argument in node.args.args if argument.arg != "self"]
            for place, argument in enumerate(arguments):
                if argument.arg == "code":
                    places[node.name] = place
    return places


def texts_of(node):
    if isinstance(node, ast.IfExp):
        return texts_of(node.body) | texts_of(node.orelse)
    return {node.value} if isinstance(node, ast.Constant) and isinstance(node.value, str) else set()


def test_every_code_in_the_source_is_declared():
    places, used = places_of_the_code(), set()
    for node in NODES:
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func).rpartition(".")[2]) in places:
            named = [keyword.value for keyword in node.keywords if keyword.arg == "code"]
            used.update(*map(texts_of, [*node.args[places[name] :][:1], *named]))
    assert len(used) > 100
    assert sorted(used - codes.PROBLEMS.keys() - codes.NOTES.keys()) == []


def test_the_manual_is_current():
    assert (ROOT / "docs/codes.md").read_text("utf-8") == page(), "run: make openapi"
