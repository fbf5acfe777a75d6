"""What release 0.1.0 left with its users still works: results files, and plug-ins.

The files in released/ come from commit 27bb3d1, and must never be made anew:

single.db    bench gather --ranks 3 -b 384K -e 768K --seed 2 --timeout 1ms --series 10us, on a
             fabric with a loss of 0.02
mix.db       two tenants on four ranks, one of them with a background flow
NAME.json    report NAME.db --tables all --proto-info all --json
NAME.txt     report NAME.db --tables summary,iteration,drops,protocols
rocemu/cc.h  version 1 of the plug-in interface
"""

import contextlib
import csv
import gzip
import json
import re
import sqlite3
import subprocess

import pytest

from charts import read_csv
from harness import ROOT, fabric

RELEASED = ROOT / "test/system/released"
EVERYTHING = ("--tables", "all", "--proto-info", "all")
OUTCOME = ("status", "clock", "warnings", "errors", "verdict")


@pytest.fixture(params=["single", "mix"])
def name(request, tmp_path):
    """That file is now old.db."""
    packed = (RELEASED / f"{request.param}.db.gz").read_bytes()
    (tmp_path / "old.db").write_bytes(gzip.decompress(packed))
    return request.param


def released_report(name):
    return json.loads(gzip.decompress((RELEASED / f"{name}.json.gz").read_bytes()))


def stored(path):
    """The facts, and each table's rows without their NULLs, as Python's sqlite3 reads them."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        names = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        tables = {
            table: [
                {key: value for key, value in dict(row).items() if value is not None}
                for row in database.execute(f"SELECT * FROM {table} ORDER BY rowid")
            ]
            for (table,) in names
        }
    return {row["key"]: json.loads(row["value"]) for row in tables.pop("run")}, tables


def approximately(values):
    return [pytest.approx(x, rel=1e-14) if isinstance(x, float) else x for x in values]


def page_sections(path):
    [text] = re.findall(r'<script id="page"[^>]*>(.*?)</script>', path.read_text())
    return {section["heading"]: section["parts"] for section in json.loads(text)["sections"]}


def test_every_table_and_row_is_read(rocemu, tmp_path, name):
    facts, tables = stored(tmp_path / "old.db")
    read = rocemu.json("report", "old.db", "--tables", ",".join(tables), "--proto-info", "all")
    assert {key: read[key] for key in OUTCOME} == {key: facts[key] for key in OUTCOME}
    filled = {"single": "qp_series", "mix": "raw_flows"}[name]
    assert all(tables[table] for table in ("summary", "qpairs", "data_chunk", "flows", filled))
    for table, rows in tables.items():
        # A mix shows some columns under other names, which the next test checks.
        assert [list(row.values()) for row in read["tables"][table]] == [
            approximately(row.values()) for row in rows
        ]


def test_json_has_what_the_release_printed(rocemu, name):
    old, new = released_report(name), rocemu.json("report", "old.db", *EVERYTHING)
    new["tables"] = {table: new["tables"][table] for table in old["tables"]}
    assert json.dumps(new) == json.dumps(old)


def test_text_has_the_tables_that_the_release_printed(rocemu, name):
    text = rocemu("report", "old.db", "--tables", "summary,iteration,drops,protocols").stdout
    *tables, last = text.splitlines()
    assert tables == (RELEASED / f"{name}.txt").read_text().splitlines()[:-1]
    assert "has no diagnosis" in last


def test_csv_has_every_row(rocemu, tmp_path, name):
    rocemu("report", "old.db", *EVERYTHING, "--csv", "csv")
    for table, rows in released_report(name)["tables"].items():
        with (tmp_path / f"csv/{table}.csv").open(newline="") as file:
            written = list(csv.DictReader(file))
        for row, line in zip(rows, written, strict=True):
            cells = [type(value)(line[key]) for key, value in row.items()]
            assert cells == approximately(row.values())


def test_the_page_draws_the_rows_and_shows_the_config(rocemu, tmp_path, name):
    facts, tables = stored(tmp_path / "old.db")
    rocemu("report", "old.db", "--html", "old.html")
    sections = page_sections(tmp_path / "old.html")
    [chart] = sections["Bus bandwidth by size"]
    drawn = [row["bus_bw"] for row in read_csv(chart["csv"]) if row["series"] == "bus_bw"]
    assert sorted(drawn) == pytest.approx(sorted(row["bus_bw"] for row in tables["summary"]))
    over_time = {"single": "Port throughput", "mix": "Timeline of transfers"}[name]
    for heading in ("Flow completion times", "Rank to rank", over_time):
        assert read_csv(sections[heading][-1]["csv"])
    assert sections["Verdict and configuration"][-1]["value"] == facts["config"]


def test_it_is_compared_with_a_new_file(rocemu, tmp_path, name):
    facts, _ = stored(tmp_path / "old.db")
    rocemu("run", facts["config"], "--out", "new.db")
    old = released_report(name)["tables"]["summary"]
    new = rocemu.tables("summary", "report", "new.db")["summary"]
    assert rocemu.tables("summary", "report", "old.db", "new.db")["summary"] == [
        {"run": run, **row} for run, rows in (("old.db", old), ("new.db", new)) for row in rows
    ]
    lines = rocemu("report", "old.db", "new.db", "--html", "both.html", "--tables", "ports").stdout
    assert {line.split()[0] for line in lines.splitlines()} == {"#", "old.db", "new.db"}
    assert page_sections(tmp_path / "both.html").keys() >= {"old.db", "new.db"}


def test_a_table_or_a_column_that_a_file_lacks_is_absent(rocemu, tmp_path, name):
    """So the tables and columns of later releases will be, in these files."""
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript("DROP TABLE prediction; ALTER TABLE flows DROP COLUMN hop_count")
    expected = released_report(name)["tables"]["flows"]
    for row in expected:
        del row["hop_count"]
    tables = rocemu.tables("all", "report", "old.db", "--html", "old.html")
    assert (tables["flows"], tables["prediction"]) == (expected, [])


PLUGIN = """
#include <rocemu/cc.h>

static const struct rocemu_cc_param params[] = {{"share", 1, 0, 1, "of the line"}, {0}};

static void start(struct rocemu_cc_qp *qp, uint64_t now)
{
    *(double *)qp->state = qp->port->params[0] * qp->port->line_rate_bps;
    qp->rate_bps = *(double *)qp->state;
}

static void sample(struct rocemu_cc_qp *qp, uint64_t now)
{
    qp->target_bps = 2 * *(double *)qp->state;
    qp->alpha = qp->port->mtu_bytes / 8192.0;
}

const struct rocemu_cc rocemu_cc_plugin = {
    ROCEMU_CC_VERSION, sizeof(double), "old", params, .on_start = start, .on_sample = sample};
"""


def test_a_plugin_built_against_version_1_runs(rocemu, tmp_path):
    (tmp_path / "old.c").write_text(PLUGIN)
    build = ["cc", "-Wall", "-Werror", "-shared", "-fPIC", f"-I{RELEASED}", "-o", "old.so", "old.c"]
    subprocess.run(build, cwd=tmp_path, check=True)
    testbed = fabric(nic={"cc": "./old.so", "cc_params": {"share": 0.25}})
    words = ("bench", "gather", "--ranks", 2, "-b", "2M", "--series", "20us", "--testbed", testbed)
    tables = rocemu.tables("summary,qp_series", *words)
    # 256 frames of 4,178 bytes on the wire, at a quarter of 400 Gb/s.
    frame_ms = 4178 * 8 / 100e6
    assert 255 * frame_ms <= tables["summary"][0]["completion_time"] <= 256 * frame_ms + 0.003
    samples = {(row["rate_gbps"], row["target_gbps"], row["alpha"]) for row in tables["qp_series"]}
    assert samples == {(100, 200, 0.5)}


# Whatever follows the structure of version 1 in memory must not be taken for part of it.
ACK_PLUGIN = """
#include <rocemu/cc.h>
static void ack(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack)
{
    qp->window_bytes = 4096;
    qp->alpha = ack->acked_bytes;
}
static void start(struct rocemu_cc_qp *qp, uint64_t now) { qp->window_bytes = 4096; }
const struct { struct rocemu_cc plugin; int64_t after[16]; } both __asm__("rocemu_cc_plugin") = {
    {ROCEMU_CC_VERSION, 0, "old", .on_start = start, .on_ack = ack}, {[0 ... 15] = -1}};
"""


def test_a_plugin_of_version_1_gets_no_trailers_and_whole_frames(rocemu, tmp_path):
    (tmp_path / "old.c").write_text(ACK_PLUGIN)
    build = ["cc", "-Wall", "-Werror", "-shared", "-fPIC", f"-I{RELEASED}", "-o", "old.so", "old.c"]
    subprocess.run(build, cwd=tmp_path, check=True)
    words = ("bench", "broadcast", "--ranks", 2, "-b", 100_000, "--message-size", 1000)
    tables = rocemu.tables("all", *words, "--cc", "./old.so", "--series", "20us")
    assert sum(row["bytes_tx"] for row in tables["qpairs"]) == 100 * (1000 + 62 + 16)
    assert {(row["alpha"], row["window_bytes"]) for row in tables["qp_series"]} == {(4096, 4096)}
    assert not tables.get("cc_series")
