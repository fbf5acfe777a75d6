import contextlib
import json
import re
import sqlite3
from shlex import split

import pytest

import traces
from browser import open_page
from charts import read_csv
from harness import fabric
from workloads import MIB, as_mix, collective, tenant

AWKWARD = "</script><img src=x onerror='console.error(1)'><!-- \"=1+1\" &amp;"


def document(path):
    return json.loads(re.search('application/json">(.*?)</script>', path.read_text())[1])


def test_every_chart_is_drawn_and_names_stay_text(rocemu, tmp_path):
    config = rocemu.config(*split("gather --ranks 9 -b 9M -e 36M --timeout 1ms"))
    config = json.loads(
        json.dumps(config).replace(json.dumps(config["ports"][1]["name"]), json.dumps(AWKWARD))
    )
    testbed = fabric(
        loss=0.0005,
        buffer_bytes=4 << 20,
        ecn={"kmin_bytes": 100000, "kmax_bytes": 400000, "pmax": 0.2},
    )
    rocemu("run", config, "--testbed", testbed, "--series", "10us", "--out", "run.db")
    rocemu("report", "run.db", "--html", "run.html")
    page = open_page(tmp_path / "run.html")
    assert [chart["heading"] for chart in page["charts"] if chart["coloured"] > 200] == [
        "Bus bandwidth by size",
        "Flow completion times",
        "Rank to rank",
        "Timeline of transfers",
        "Distribution of queue depth",
        "Rate allowed by congestion control",
        "Round-trip time",
        "Port throughput",
        "Queue depth",
        "Time paused",
        "Drops by reason",
    ]
    assert page["text"].index("The run lost most time") < page["text"].index(
        "Bus bandwidth by size"
    )
    assert AWKWARD in page["charts"][-2]["series"]
    assert json.dumps(AWKWARD) in page["text"]
    assert not {"img", "script"} & set(page["tags"])


def test_runs_and_a_prediction_are_side_by_side_on_a_narrow_screen(rocemu, tmp_path):
    config = rocemu.config(*split("all_reduce --ranks 4 -b 1M -e 4M"))
    rocemu("run", config, "--out", "near")
    rocemu("run", config, "--out", "far", "--testbed", fabric(link_delay_ns=5000))
    rocemu("predict", config, "--out", "model")
    rocemu("report", "near", "far", "model", "--html", "all.html")
    compared = rocemu.tables("summary", "report", "near", "model")["summary"]
    assert [row["run"] for row in compared] == ["near"] * 3 + ["model"] * 3
    page = open_page(tmp_path / "all.html", width=500)
    assert page["charts"][0]["series"] == [
        "near: bus_bw",
        "far: bus_bw",
        "ideal",
        "model: predicted",
    ]
    assert [chart["heading"] for chart in page["charts"][2:]] == [
        "near: Rank to rank",
        "far: Rank to rank",
        "near: Timeline of transfers",
        "far: Timeline of transfers",
        "Distribution of queue depth",
    ]
    assert all(chart["coloured"] > 200 for chart in page["charts"][:-1])
    assert not page["overflows"]


def test_a_chart_has_tooltips_switches_and_downloads(rocemu, tmp_path):
    tables = rocemu.tables("summary", *split("bench all_reduce --ranks 4 -b 1M -e 4M --out run.db"))
    rocemu("report", "run.db", "--html", "run.html", "--charts", "charts")
    bandwidth, _, pairs, *_ = open_page(tmp_path / "run.html")["charts"]
    first = tables["summary"][0]["bus_bw"]
    assert bandwidth["tip"] == f"bus_bw\ndata_size: 1,048,576\nbus_bw: {first:.4g}"
    assert pairs["tip"].startswith("to_rank: 1\nlast_to_rank: 1\nfrom_rank: 0\n")
    assert bandwidth["shownAfterClick"] == [False, True]
    assert bandwidth["downloads"] == ["bus-bandwidth.svg", "bus-bandwidth.csv"]
    embedded = {
        f"{part['name']}.{ending}": part[ending].encode()
        for section in document(tmp_path / "run.html")["sections"]
        for part in section["parts"]
        if part["kind"] == "chart"
        for ending in ("svg", "csv")
    }
    assert embedded == {path.name: path.read_bytes() for path in (tmp_path / "charts").iterdir()}


def test_a_slow_rank_is_named(rocemu, tmp_path):
    config = rocemu.config(*split("all_reduce --ranks 4 -b 4M"))
    (layer1,) = config["layer1"]
    slow = {**layer1, "name": "slow", "port_names": [layer1["port_names"].pop(2)]}
    config["layer1"].append(slow | {"speed": "speed_100_gbps"})
    rocemu("run", config, "--out", "run.db")
    rocemu("report", "run.db", "--html", "run.html")
    # Its link slows both what it sends and what it is sent.
    assert re.search("Rank [12] is the straggler", json.dumps(document(tmp_path / "run.html")))


def test_like_operations_of_a_mix_are_told_apart(rocemu, tmp_path):
    twice = [collective("all_gather_ring", MIB)] * 2
    config = as_mix(rocemu.config("gather", "--ranks", 2), tenant("t", {"all": [0, 1]}, *twice))
    for words in (["run", config, "--out", "run.db"], ["report", "run.db", "run.db"]):
        assert re.findall(r" t +all +(\d) ", rocemu(*words).stdout)[:2] == ["0", "1"]
    rocemu("report", "run.db", "--html", "run.html")
    parts = {
        part["heading"]: part["parts"][0] for part in document(tmp_path / "run.html")["sections"]
    }
    assert len({row["operation"] for row in read_csv(parts["Bus bandwidth by size"]["csv"])}) == 2
    assert len({row["series"] for row in read_csv(parts["Flow completion times"]["csv"])}) == 2
    assert [row["operation"] for row in parts["Summary"]["rows"]] == [0, 1]


def test_the_page_does_not_grow_with_the_flows(rocemu, tmp_path):
    rocemu(*split("bench alltoall --ranks 16 -b 1M --out run.db"))
    rocemu("report", "run.db", "--html", "few.html")
    with contextlib.closing(sqlite3.connect(tmp_path / "run.db")) as database, database:
        for table in ["flows", "data_chunk"] * 8:
            database.execute(f"INSERT INTO {table} SELECT * FROM {table}")
    rocemu("report", "run.db", "--html", "many.html")
    assert (tmp_path / "many.html").stat().st_size < 1.1 * (tmp_path / "few.html").stat().st_size


@pytest.mark.parametrize("kind", ["mix", "trace"])
def test_thousands_of_operations_stay_readable(rocemu, tmp_path, kind):
    """One of them is far larger than the rest, and comes late."""
    sizes = [4096 + 64 * i for i in range(3000)]
    sizes[2500] = 64 * MIB
    if kind == "mix":
        operations = [collective("all_gather_ring", size) for size in sizes]
        ranks = rocemu.config("gather", "--ranks", 2)
        words = ["run", as_mix(ranks, tenant("t", {"all": [0, 1]}, *operations))]
    else:
        nodes = [traces.collective(i + 1, size, [i] if i else []) for i, size in enumerate(sizes)]
        words = ["replay", traces.save_chakra(tmp_path / "trace", nodes, nodes)]
    rocemu(*words, "--out", "run.db")
    rocemu("report", "run.db", "--html", "run.html")
    page = open_page(tmp_path / "run.html")
    assert page["height"] < 6 * 900  # screens
    assert not page["overflows"]
    assert all(len(chart["series"]) <= 8 for chart in page["charts"])
    parts = {part["heading"]: part["parts"] for part in document(tmp_path / "run.html")["sections"]}
    remark, table = parts["Summary" if kind == "mix" else "Operations"]
    assert "200 of 3000 rows" in remark["text"]
    assert len(table["rows"]) == 200
    assert table["rows"][0]["size (B)"] == 64 * MIB
    if kind == "mix":
        remark, chart = parts["Bus bandwidth by size"]
        labels = {row["operation"] for row in read_csv(chart["csv"])}
        assert "32 of 3000" in remark["text"]
        assert len(labels) == 32
        assert any("#2500 " in label for label in labels)
