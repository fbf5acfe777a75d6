"""The generated pages of the manual say what the declarations say."""

import json
import re

import pytest

from examples import UPDATING
from harness import ROOT
from usage import COMMANDS, entries

PAGES = ["options", "testbed-keys", "columns", "drop-reasons", "cc-parameters"]
GENERATED = re.compile(r"^\.\. The rest of this page is generated.*\n", re.MULTILINE)
DEFINITION = re.compile(r"^``(.+?)``.*\n((?: {3}.*\n)+)", re.MULTILINE)


def sections(rocemu, page):
    """The text of each section, by its title."""
    _, *parts = re.split(r"^(.+)\n-+\n", rocemu("--manual", page).stdout, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def definitions(section):
    return {term: " ".join(text.split()) for term, text in DEFINITION.findall(section)}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_up_to_date(rocemu, name):
    page = ROOT / f"docs/reference/{name}.rst"
    text = page.read_text()
    wanted = f"{text[: GENERATED.search(text).end()]}\n{rocemu('--manual', name).stdout.rstrip()}\n"
    if UPDATING:
        page.write_text(wanted)
    assert page.read_text().splitlines() == wanted.splitlines(), "run scripts/manual --update"


def test_an_unknown_page_is_refused(rocemu):
    assert 'did you mean "columns"' in rocemu("--manual", "colums", status=2).stderr


def test_every_option_is_explained_under_its_command_or_as_shared(rocemu):
    page = sections(rocemu, "options")
    shared = DEFINITION.findall(page["Shared options"])
    for command in COMMANDS:
        own = page[f"rocemu {command}"]
        found = DEFINITION.findall(own) + [pair for pair in shared if f"``{command}``" in pair[1]]
        plain = [(term, " ".join(re.sub(r"[`\\]", "", text).split())) for term, text in found]
        for name, entry in entries(command).items():
            text = entry.text.replace("`", "")
            explained = any(term == entry.synopsis and text in said for term, said in plain)
            assert name == "--help" or (explained and name in own), (command, name)


def test_the_defaults_that_follow_speed_are_as_stated(rocemu, tmp_path):
    """The parser applies the other defaults from the very text that the page shows."""
    page = sections(rocemu, "testbed-keys")

    def stated(section, key):
        text = definitions(page[section])[key]
        return int(re.search(r"default is ``(\d+)``.* at 400 Gb/s", text)[1])

    def incast(fabric):
        testbed = tmp_path / "testbed.json"
        testbed.write_text(json.dumps({"format": 1, "fabric": fabric}))
        run = ["bench", "gather", "--ranks", "9", "-b", "72M", "--cc", "none"]
        return rocemu(*run, "--testbed", testbed, "--tables", "switch_ports").stdout

    buffer = stated("fabric", "buffer_bytes")
    ecn = {key: stated("fabric.ecn", key) for key in ("kmin_bytes", "kmax_bytes")}
    default = incast({})
    assert incast({"buffer_bytes": buffer, "ecn": ecn}) == default
    assert incast({"buffer_bytes": buffer - (1 << 20), "ecn": ecn}) != default
