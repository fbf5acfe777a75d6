import json
import random
from collections import Counter
from itertools import accumulate

import pytest

from harness import SHARED, fabric, needs_shared
from workloads import (
    ALGORITHMS,
    MIB,
    as_mix,
    leaf_spine,
    on_hosts,
    point_to_point,
    single,
    tenant,
    with_credits,
    with_two_nics,
)

LINK = 100e9 / 8


def completions(rocemu, flows, *words):
    listed = [{"src": src, "dst": dst, "bytes": size} for src, dst, size in flows]
    answer = rocemu.json("predict", "--flows", {"link_gbps": 100, "flows": listed}, *words)
    return [flow["completion_s"] for flow in answer["flows"]]


def predicted(rocemu, config, *words):
    return rocemu.json("predict", config, *words)["tables"]["prediction"]


def measured(rocemu, config, *words):
    return rocemu.tables("summary", "run", config, *words)["summary"]


def ib_caps(flows, be, bs, gamma):
    leaving, entering = Counter(s for s, _ in flows), Counter(d for _, d in flows)
    for src, dst in flows:
        congested = any(s == src and entering[d] >= 3 for s, d in flows)
        out = leaving[src] * bs * (gamma if congested else 1) if leaving[src] > 1 else 1
        senders = len({s for s, d in flows if d == dst})
        into = be * flows.count((src, dst)) * senders if entering[dst] > 1 else 1
        yield LINK / max(out, into)


def fair_rates(flows, caps):
    """Progressive filling, done the slow and plain way."""
    rates, rising = [0.0] * len(flows), set(range(len(flows)))
    while rising:
        room = {i: caps[i] - rates[i] for i in rising}
        for i in rising:
            for end in (0, 1):
                sharing = [j for j, flow in enumerate(flows) if flow[end] == flows[i][end]]
                spare = LINK - sum(rates[j] for j in sharing)
                room[i] = min(room[i], spare / len(rising.intersection(sharing)))
        step = min(room.values())
        for i in rising:
            rates[i] += step
        rising = {i for i in rising if room[i] - step > 1e-3}
    return rates


def plain_completions(flows, penalties):
    left, ends, now = {i: size for i, (_, _, size) in enumerate(flows)}, {}, 0.0
    while left:
        pairs = [flows[i][:2] for i in left]
        caps = list(ib_caps(pairs, *penalties)) if penalties else [LINK] * len(pairs)
        rates = dict(zip(left, fair_rates(pairs, caps), strict=True))
        step = min(left[i] / rates[i] for i in left)
        now += step
        ends.update(dict.fromkeys(left, now))
        left = {i: rest for i in left if (rest := left[i] - rates[i] * step) > 1e-3}
    return [ends[i] for i in range(len(flows))]


@pytest.mark.parametrize("penalties", [None, (0.965, 0.925, 1.35), (1.2, 1.1, 2)])
def test_random_flows_agree_with_a_plain_implementation(rocemu, penalties):
    words = ["--model", "ib", "--penalties", ";".join(map(str, penalties))] if penalties else []
    dice = random.Random(1)
    for count in range(1, 16):
        flows = [(*dice.sample("ABCDEF", 2), dice.randint(10**6, 10**8)) for _ in range(count)]
        expected = plain_completions(flows, penalties)
        assert completions(rocemu, flows, *words) == pytest.approx(expected, rel=1e-6)


def test_twenty_thousand_flows_into_one_host(rocemu):
    """By the time that a flow ends, each longer one has sent as much as it has."""
    count = 20000
    sizes = [1000 * (n // 3 + 1) for n in range(count)]
    sent = [
        done + size * (count - n - 1)
        for n, (size, done) in enumerate(zip(sizes, accumulate(sizes), strict=True))
    ]
    flows = [(f"host {n % 7}", "sink", size) for n, size in enumerate(sizes)]
    assert completions(rocemu, flows) == pytest.approx([total / LINK for total in sent], rel=1e-9)


@needs_shared
def test_the_reference_patterns(rocemu):
    reference = json.loads((SHARED / "reference/ib-contention.json").read_text())
    for pattern in reference["patterns"]:
        flows = [(flow["src"], flow["dst"], flow["bytes"]) for flow in pattern["flows"]]
        ib = [flow["relative"] for flow in pattern["flows"]]
        ib = pattern.get("derived_if_all_caps_refreshed", {}).get("relative", ib)
        maxmin = [flow["relative_maxmin_only"] for flow in pattern["flows"]]
        for model, slowdowns in [("ib", ib), ("maxmin", maxmin)]:
            expected = [slow * flow[2] / LINK for slow, flow in zip(slowdowns, flows, strict=True)]
            assert completions(rocemu, flows, "--model", model) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_prediction_is_within_three_percent_of_the_packets(rocemu, algorithm):
    config = rocemu.config(algorithm, "--ranks", 4, "-b", "64M")
    [row], [run] = predicted(rocemu, config), measured(rocemu, config, "--cc", "none")
    assert (row["data_size"], row["collective"]) == (64 * MIB, algorithm)
    assert row["completion_time"] == pytest.approx(run["completion_time"], rel=0.03)
    assert row["bus_bw"] == pytest.approx(run["bus_bw"], rel=0.03)


def without_reuse(config):
    single(config)["transport"]["rocev2"]["reuse_qps"] = False
    return config


@pytest.mark.parametrize(
    "change",
    [with_two_nics, without_reuse, lambda c: on_hosts(c, 2, 300), lambda c: with_credits(c, 2, 9)],
    ids=["two NICs", "fresh QPs", "interconnect", "credits"],
)
def test_it_follows_the_way_of_sending(rocemu, change):
    config = change(rocemu.config("all_gather", "--ranks", 4, "-b", "32M", "--mtu", 1024, "--ipv6"))
    [row], [run] = predicted(rocemu, config), measured(rocemu, config)
    assert row["completion_time"] == pytest.approx(run["completion_time"], rel=0.03)


def test_headers_are_counted(rocemu):
    [row] = predicted(rocemu, rocemu.config("broadcast", "--ranks", 2, "-b", "64G"))
    assert 8 * row["algo_bw"] == pytest.approx(400 * 131072 / (32 * 4178 + 16), rel=1e-5)


def test_flows_share_the_uplinks_that_their_paths_take(rocemu):
    flows = point_to_point([(0, 4), (1, 5), (2, 6), (3, 7)], 1024 * MIB)
    config = as_mix(rocemu.config("all_reduce"), tenant("t", {"all": range(8)}, flows))
    links = leaf_spine(2, 4)
    for seed in range(4):
        words = ["--testbed", fabric(topology=links), "--seed", seed]
        worst = rocemu.json("topo", config, *words)["tables"]["load"][0]["qps"]
        [row] = predicted(rocemu, config, *words)
        assert 8 * row["algo_bw"] == pytest.approx(392.10 / worst, rel=2e-3)
    [row] = predicted(rocemu, config, "--testbed", fabric(topology=links, balance="spray"))
    assert 8 * row["algo_bw"] == pytest.approx(392.10, rel=2e-3)


def test_a_ring_of_1024_ranks(rocemu):
    [row] = predicted(rocemu, rocemu.config("all_reduce", "--ranks", 1024, "-b", "8G"))
    step_ns = 64 * (32 * 4178 + 16) / 50 + 4 * 500 + (4178 + 2 * 86) / 50
    assert row["completion_time"] == pytest.approx(2046 * step_ns / 1e6, rel=1e-6)


def test_a_prediction_is_kept_and_says_what_it_leaves_out(rocemu):
    words = ["predict", rocemu.config("gather"), "--testbed", fabric(loss=0.1), "--out", "p.db"]
    first = rocemu.json(*words)
    assert "loss" in first["warnings"][0]
    assert rocemu.tables("prediction", "report", "p.db") == first["tables"]
    assert "p.db" in rocemu(*words, status=2).stderr


def test_like_operations_of_a_mix_are_told_apart(rocemu):
    flows = point_to_point([(0, 1)], MIB)
    config = as_mix(rocemu.config("gather"), tenant("t", {"all": range(8)}, flows, flows))
    assert [row["operation"] for row in predicted(rocemu, config)] == [0, 1]


def flow_file(**fields):
    return {"link_gbps": 1, "flows": [{"src": "A", "dst": "B", "bytes": 1, **fields}]}


@pytest.mark.parametrize("size", ["125000000", 1.25e8])
def test_a_size_is_reported_as_a_whole_number_however_it_was_written(rocemu, size):
    text = rocemu("predict", "--flows", flow_file(bytes=size), "--json").stdout
    [flow] = json.loads(text, parse_float=str)["flows"]
    assert flow == {"src": "A", "dst": "B", "bytes": 125_000_000, "completion_s": "1.0"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "either a CONFIG or --flows"),
        (["--flows", flow_file(dst="A")], "flows[0]: src and dst"),
        (["--flows", flow_file(bytes=-1)], ".json: flows[0].bytes"),
        (["--flows", flow_file(bytes=2**62)], "100 days"),
        (["--flows", {"link_gbps": 1, "flows": []}], "at least one"),
        (["--flows", flow_file(), "--model", "tcp"], "--model"),
        (["--flows", flow_file(), "--penalties", "1;1;1"], "only --model ib"),
        (["--flows", flow_file(), "--model", "ib", "--penalties", "1;nan;1"], "three numbers"),
    ],
)
def test_bad_input_is_named(rocemu, words, message):
    assert message in rocemu("predict", *words, status=2).stderr


def test_a_report_shows_predicted_beside_measured(rocemu):
    config = rocemu.config("all_gather", "-b", "8M")
    [row] = predicted(rocemu, config, "--out", "p.db")
    [run] = measured(rocemu, config, "--out", "m.db")
    tables = rocemu.json("report", "m.db", "p.db")["tables"]
    shown = {r["run"]: r["completion_time"] for rows in tables.values() for r in rows}
    assert shown == {"m.db": run["completion_time"], "p.db": row["completion_time"]}
