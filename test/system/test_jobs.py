"""What `train` and `replay` share: steps, timelines, reports, threads and devices."""

import itertools
import json
from collections import defaultdict

import pytest

from browser import open_page
from harness import RING, fabric, total
from test_train import EXPERTS, PARAMETERS, SMALL, step_of, train
from traces import collective, compute, save_chakra
from wall import PATIENT

EVERYTHING = "--tp 2 --pp 2 --dp 4 --ep 2 --shard optimizer --bucket 1M --tflops 1"


def tracks_of(path):
    """Each track's events, by its rank's name and its own."""
    events = json.loads(path.read_text())["traceEvents"]
    names = {(e["pid"], e.get("tid")): e["args"]["name"] for e in events if e["ph"] == "M"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[names[event["pid"], None], names[event["pid"], event["tid"]]].append(event)
    return tracks


def test_each_step_has_a_row_and_operations_count_them_all(rocemu):
    tables = train(rocemu, SMALL, "--dp 2 -n 3")
    assert [(row["step"], row["network_bytes"]) for row in tables["steps"]] == [
        (step, 2 * 4 * PARAMETERS) for step in range(3)
    ]
    [operation] = tables["operations"]
    assert operation["count"] == 3
    assert operation["bus_bw"] == pytest.approx(4 * PARAMETERS / operation["completion_time"] / 1e6)


@pytest.mark.threaded
def test_looking_and_threads_change_nothing(rocemu):
    clos = fabric(topology={"kind": "leaf_spine", "leaves": 4, "spines": 2})
    words = (f"{EVERYTHING} -n 2 --xpus-per-host 2", "--testbed", clos)
    tables = "steps,operations,job_series"
    watched = ("--threads", 2, "--series", "7us", "--timeline", "t.json", "--out", "run.db")
    plain, observed = (
        train(rocemu, EXPERTS, *words, *more, tables=tables) for more in ((), watched)
    )
    assert observed == plain


@pytest.mark.parametrize("predict", [[], ["--predict"]])
def test_a_timeline_and_the_series_agree_with_the_step(rocemu, tmp_path, predict):
    words = (EVERYTHING, "--timeline", "t.json", *predict)
    tables = train(rocemu, EXPERTS, *words, tables="steps,job_series")
    [step], series = tables["steps"], tables["job_series"]
    tracks = tracks_of(tmp_path / "t.json")
    for events in tracks.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in itertools.pairwise(events))
    computing = [e for (_, name), events in tracks.items() if name == "XPU" for e in events]
    assert total(computing, "dur") / 16 / 1000 == pytest.approx(step["comp_time"], rel=1e-4)
    assert {name for rank, name in tracks if rank == "rank 0"} == {
        *("steps", "XPU", "tp", "dp", "ep", "dp_ep", "pp, to rank 8", "pp, from rank 8")
    }

    assert 512 <= len(series) <= 1024
    lengths = [b - a for a, b in itertools.pairwise([0, *(row["time_ms"] for row in series)])]
    exposed = sum(row["exposed_pct"] / 100 * ms for row, ms in zip(series, lengths, strict=True))
    assert exposed == pytest.approx(step["exposed_time"])


def test_a_timeline_shows_the_rounds_of_bench(rocemu, tmp_path):
    words = ("bench", "gather", "--ranks", 2, "-b", "1M", "-n", 3, "--timeline", "t.json")
    [summary] = rocemu.json(*words)["tables"]["summary"]
    rounds = tracks_of(tmp_path / "t.json")["rank 1", "collectives"]
    assert [e["dur"] for e in rounds] == pytest.approx(
        [1000 * summary["completion_time"]] * 3, rel=1e-3
    )
    assert "t.json" in rocemu(*words, status=2).stderr


def test_a_step_that_fails_has_no_row_but_a_whole_timeline(rocemu, tmp_path):
    words = ("train", SMALL, "--dp", 2, "--set", "fabric.loss=0.3", "--retries", 0)
    result = rocemu.json(*words, "--timeline", "t.json", status=1)
    assert "rank " in result["errors"][0]
    assert result["tables"]["steps"] == []
    assert ("rank 1", "XPU") in tracks_of(tmp_path / "t.json")


def test_a_refused_run_leaves_no_timeline(rocemu, tmp_path):
    apart = fabric(topology={"kind": "rail", "rails": 2, "spines": 0})
    for predict in ([], ["--predict"]):
        words = ("train", SMALL, "--dp", 2, "--testbed", apart, "--timeline", "t.json", *predict)
        assert "no path leads" in rocemu(*words, status=2).stderr
        assert not (tmp_path / "t.json").exists()


def test_the_report_draws_compute_and_communication_and_names_stay_text(rocemu, tmp_path):
    name = '<img src=x>"\\'
    nodes = [compute(1, 50), collective(2, 1 << 20, [1], pg_name=name), compute(3, 20, [1])]
    trace = save_chakra(tmp_path / "trace", nodes, nodes)
    rocemu("replay", trace, "--out", "run.db", "--timeline", "t.json")
    rocemu("report", "run.db", "--html", "run.html")
    page = open_page(tmp_path / "run.html")
    drawn = [chart["heading"] for chart in page["charts"] if chart["coloured"] > 200]
    assert drawn[0] == "Compute and communication"
    assert "Timeline of transfers" in drawn
    assert name in page["text"]
    assert "img" not in page["tags"]
    assert ("rank 0", name) in tracks_of(tmp_path / "t.json")
    assert "job_completion_time" in rocemu("report", "run.db").stdout


def test_a_config_gives_a_job_its_hosts(rocemu):
    lab = ("--xpus-per-host", 2, "--speed", 100, "--ipv6")
    config = rocemu.config("gather", "--ranks", 4, *lab)
    words = "--tp 2 --dp 2"
    assert step_of(rocemu, SMALL, words, "--config", config) == step_of(rocemu, SMALL, words, *lab)
    complaint = rocemu("train", SMALL, "--dp", 2, "--config", config, status=2).stderr
    assert "config binds 4 ranks, and the command asks for 2" in complaint


@pytest.mark.threaded
@pytest.mark.parametrize("parallelism", ["--pp 2", "--dp 2 --ep 2 --shard full"])
def test_a_job_runs_on_dpdk_ports(rocemu, parallelism):
    words = (f"{parallelism} -n 2 --speed 10 --tflops 1", *PATIENT)
    tables = "steps,operations,qpairs"
    wall = train(rocemu, EXPERTS, *words, "--testbed", RING, tables=tables)
    virtual = train(rocemu, EXPERTS, *words, tables=tables)
    for table, column in (("steps", "network_bytes"), ("operations", "count")):
        assert [row[column] for row in wall[table]] == [row[column] for row in virtual[table]]
    assert total(wall["qpairs"], "frames_tx") == total(wall["qpairs"], "frames_rx")
    assert all(row["job_completion_time"] >= 0.9 * row["ideal_time"] for row in wall["steps"])
