"""Each declared code is produced by some request."""

from importlib import import_module

import pytest

from service import codes

CALLS = [import_module(area.__name__.replace("service.", "tests.")) for area in codes.AREAS]
PROBLEMS = {code: call for area in CALLS for code, call in area.PROBLEMS.items()}
NOTES = {code: call for area in CALLS for code, call in area.NOTES.items()}


def test_each_declared_code_has_a_call():
    assert PROBLEMS.keys() == codes.PROBLEMS.keys()
    assert NOTES.keys() == codes.NOTES.keys()


@pytest.mark.parametrize("code", PROBLEMS)
def test_problem_is_produced(client, code):
    assert PROBLEMS[code](client).json().get("code") == code


@pytest.mark.parametrize("code", NOTES)
def test_note_is_produced(client, code):
    assert code in [note["code"] for note in NOTES[code](client).json()["notes"]]
