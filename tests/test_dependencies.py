"""What is asked of libraries beyond their documented names, and numba's cache."""

import ast
import re
import tomllib
from pathlib import Path

from service.domain.numerics.kernels import code_digest

ROOT = Path(__file__).parents[1]
UNDOCUMENTED = re.compile(r"uvicorn\.|numba\.core|llvmlite|(?!service\.)\w+.*\._")


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_undocumented_names_stay_in_one_file_for_each_library_under_an_upper_bound():
    files = {file.name for file in ROOT.glob("service/**/*.py") if any(map(UNDOCUMENTED.match, imports_of(file)))}
    assert files == {"uvicorn_internals.py", "packs.py"}
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {"uvicorn", "numba", "llvmlite"} <= {need.partition(">")[0] for need in needs if "<" in need}


def test_the_cache_key_follows_kernels_and_what_they_import(tmp_path):
    package = tmp_path / "service"
    package.mkdir()
    texts = {
        "caller.py": "from service.constants import SIZE\n@kernel()\ndef f(): ...\n",
        "constants.py": "SIZE = 1\n",
        "callee.py": "import numba\n",
        "unrelated.py": "",
    }
    for name, text in texts.items():
        (package / name).write_text(text)
    changed = []
    for name, text in texts.items():
        before = code_digest(package)
        (package / name).write_text(text + "# edited\n")
        changed.append(code_digest(package) != before)
    assert changed == [True, True, True, False]
