"""Runs the manual's commands.

The lines that start with "$ " in a page's `console` code blocks run in order, in a scratch
directory. Each must succeed, unless it ends with "# exits with N". A code block with a `:name:` is
saved there as a file of that name. Other blocks, such as `sh`, are only for reading.
"""

import os
import re
import subprocess
import textwrap

import pytest

from harness import BINARY, ROOT

PAGES = sorted([*ROOT.glob("*.rst"), *ROOT.glob("docs/*.rst")])
BLOCK = re.compile(
    r"^(?P<indent> *)\.\. code(?:-block)?:: *(?P<language>\w+)\n"
    r"(?: +:name: *(?P<name>\S+)\n)?"
    r"(?P<body>(?:(?P=indent) +.*\n|\n)+)",
    re.MULTILINE,
)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)
LINK = re.compile(r"<([^<>:#]+)(?:#[^<>]*)?>`_|^\.\. (?:image|figure):: *(\S+)", re.MULTILINE)


def run(command, directory):
    expected = re.search(r"# exits with (\d+)$", command)
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=directory,
        env={**os.environ, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == (int(expected[1]) if expected else 0), f"{command}\n{done.stderr}"


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "page", [page for page in PAGES if ":: console" in page.read_text()], ids=lambda page: page.name
)
def test_commands_run(page, tmp_path):
    for name in ("conf", "examples", "include"):
        (tmp_path / name).symlink_to(ROOT / name)
    commands_run = 0
    for block in BLOCK.finditer(page.read_text()):
        body = textwrap.dedent(block["body"])
        if block["name"]:
            (tmp_path / block["name"]).write_text(body.strip() + "\n")
        elif block["language"] == "console":
            for command in COMMAND.findall(body):
                run(command, tmp_path)
                commands_run += 1
    assert commands_run


def test_links_lead_to_files():
    targets = [
        page.parent / (link or image)
        for page in PAGES
        for link, image in LINK.findall(page.read_text())
    ]
    assert [target for target in targets if not target.exists()] == []


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"``(\w+/[\w/.-]*)``", (ROOT / "docs/architecture.rst").read_text())
    assert len(paths) > 50
    assert [p for p in paths if not (ROOT / p).exists() and not (ROOT / "lib" / p).exists()] == []
