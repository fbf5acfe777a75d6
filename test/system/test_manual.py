"""The manual's commands run, and print what the manual shows."""

import re

import pytest

from examples import ELLIPSIS, UPDATING, run_examples, shows, with_outputs
from harness import ROOT

PAGES = sorted([*ROOT.glob("*.rst"), *ROOT.glob("docs/**/*.rst")])
LINK = re.compile(r"<([^<>:#]+)(?:#[^<>]*)?>`_|^\.\. (?:image|figure):: *(\S+)", re.MULTILINE)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "page", [page for page in PAGES if ":: console" in page.read_text()], ids=lambda page: page.name
)
def test_commands_print_what_the_page_shows(page, tmp_path):
    text = page.read_text()
    outputs = list(run_examples(text, tmp_path))
    assert outputs
    wrong = [
        (command, printed) for command, printed in outputs if not shows(command.shown, printed)
    ]
    if UPDATING:
        # Only an author can choose what to leave out.
        whole = [output for output in wrong if ELLIPSIS not in output[0].shown]
        page.write_text(with_outputs(text, whole))
        wrong = [output for output in wrong if output not in whole]
    if wrong:
        reports = (f"$ {c.text}\nShown:\n{c.shown}Printed:\n{printed}" for c, printed in wrong)
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("size time\n8 1.5\n16 2.5", True),
        ("...\n16 ...", True),
        ("size time\n...\n8 1.5\n...", True),
        ("size time\n8 1.5", False),
        ("...\n16 2.6", False),
        ("size ... 2.5", False),
        ("", False),
    ],
)
def test_only_an_ellipsis_leaves_output_out(shown, matches):
    assert shows(shown, "size   time\n\n   8    1.5\n  16    2.5\n") == matches


def test_links_lead_to_files():
    targets = [
        page.parent / (link or image)
        for page in PAGES
        for link, image in LINK.findall(page.read_text())
    ]
    assert [target for target in targets if not target.exists()] == []


def test_the_internals_name_files_that_exist():
    text = "".join(page.read_text() for page in ROOT.glob("docs/internals/*.rst"))
    paths = re.findall(r"``([a-z]+/[\w/.-]*)``", text)
    assert len(paths) > 50
    assert [p for p in paths if not (ROOT / p).exists() and not (ROOT / "lib" / p).exists()] == []
