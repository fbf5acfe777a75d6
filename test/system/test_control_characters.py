"""A name cannot reverse, hide or break the text around it."""

import json

import pytest

from test_html import document

# Unicode's Bidi_Control characters, then others that are unseen or end a line.
CONTROLS = (
    "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
    "\u009b\u200b\u2028\u2029\ufeff\U000e0041"
)
NAME = f"é{CONTROLS}z"
SPELT = f"é{CONTROLS.encode('unicode_escape').decode()}z".replace("\\x", "\\u00")


def assert_harmless(text):
    assert not set(text) & set(CONTROLS)


@pytest.fixture
def config(rocemu):
    config = json.dumps(rocemu.config("all_reduce", "--ranks", 2, "-b", "8K"))
    return json.loads(config.replace('"port1"', json.dumps(NAME)))


@pytest.mark.parametrize("words", [["run", "--tables", "all"], ["topo"]])
def test_tables_spell_them_out_and_json_keeps_them(rocemu, config, words):
    text = rocemu(*words, config).stdout
    assert SPELT in text
    printed = rocemu(*words, config, "--json").stdout
    assert_harmless(text + printed)
    tables = json.loads(printed)["tables"].values()
    assert any(NAME in row.values() for rows in tables for row in rows)


def test_a_graph(rocemu, config):
    assert_harmless(rocemu("topo", config, "--dot").stdout)


def test_errors(rocemu, config):
    config["ports"][1]["name"] = NAME
    for words in (
        ["run", NAME],
        ["run", config],
        ["bench", "gather", "--testbed", {"format": 1, NAME: 1}],
        ["report", NAME],
    ):
        done = rocemu(*words, "--json", status=2)
        assert SPELT in done.stderr
        assert_harmless(done.stderr + done.stdout)


def test_the_names_of_results_files(rocemu, config, tmp_path):
    rocemu("run", config, "--out", NAME)
    text = rocemu("report", NAME, NAME).stdout
    assert SPELT in text
    rocemu("report", NAME, NAME, "--html", "both.html")
    page = document(tmp_path / "both.html")
    assert SPELT in [section["heading"] for section in page["sections"]]
    assert_harmless(text + json.dumps(page, ensure_ascii=False))


def test_joiners_are_part_of_a_name(rocemu):
    name = "\u0645\u06cc\u200c\u0631\u0648\u0645"
    assert name in rocemu("run", name, status=2).stderr
