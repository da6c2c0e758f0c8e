"""Every `sh` and `python` block of the manual runs, in order, against a real server."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from service.settings import Limits, Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if re.search(r"```(sh|python)\b", page.read_text())]
STRICT_CURL = 'curl() { command curl --fail-with-body "$@"; }\n'


@pytest.mark.skipif(not all(map(shutil.which, ("bash", "curl", "jq"))), reason="the examples need bash, curl and jq")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, server, tmp_path):
    """A `text` block straight after an example is what it prints."""
    pattern = r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    examples = re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE)
    assert examples
    for language, code, printed in examples:
        code = code.replace("localhost:8000", server.removeprefix("http://"))
        shell = ["bash", "-euo", "pipefail", "-c", STRICT_CURL + code]
        command = shell if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, code + done.stdout + done.stderr
        assert not printed or done.stdout.split() == printed.split(), code + done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_setting_and_limit_is_documented():
    page = (ROOT / "docs/operations.md").read_text()
    assert [name for name in Settings.model_fields if f"LAGWISE_{name.upper()}" not in page] == []
    assert [name for name in Limits.model_fields if f"`{name}`" not in page] == []
