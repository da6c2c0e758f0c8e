"""Print the manual's page of codes: `python -m service.codes > docs/codes.md`."""

from service.codes import NOTES, PROBLEMS


def _table(meanings: dict[str, str]) -> str:
    rows = [f"| `{code}` | {meaning.replace('|', '&#124;')} |" for code, meaning in sorted(meanings.items())]
    return "\n".join(["| Code | Meaning |", "|---|---|", *rows])


def page() -> str:
    return f"""# Codes

A program should tell problems and notes apart by their `code`, as their wording may change. Either may carry `advice`:
the options to send next. `make openapi` writes this page from `service/codes/`.

## Problems

A refused request gets one, as does a series of a batch that has no result.
[Operations](operations.md#errors) lists the statuses.

{_table(PROBLEMS)}

## Notes

A reply's `notes` say how the data was read, and what to keep in mind about the answer.

{_table(NOTES)}
"""


if __name__ == "__main__":
    print(page(), end="")
