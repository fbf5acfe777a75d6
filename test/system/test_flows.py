"""`rocemu flows`: what arrives, and the figures that are made of it."""

import itertools
import json
import math
import signal
import statistics
from collections import Counter

import pytest

from capture_check import check_capture
from flow_files import FRAME_OVERHEAD, RETH, alone_us, assert_counters_balance, saved
from harness import fabric, total
from wall import Background, wait_until

CLOS = fabric(topology={"kind": "leaf_spine", "leaves": 4, "spines": 2})
BYTES_PER_US = 400e3 / 8  # of one line


def run(rocemu, words, *more, tables="flow_times,flow_summary,slowdown", **options):
    return rocemu.tables(tables, "flows", *words.split(), *more, **options)


def times(rocemu, words, *more):
    return run(rocemu, words, *more, tables="flow_times")["flow_times"]


def nearest_rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    ("sizes", "mean", "load", "us"),
    [
        ("websearch", 1_711_250, 0.5, 3000),
        ("hadoop", 120_420.75, 0.3, 2000),
        ("64K", 65536, 0.8, 99),
    ],
)
def test_the_offered_load_is_the_one_asked_for(rocemu, sizes, mean, load, us, seed):
    tables = run(rocemu, f"--sizes {sizes} --load {load} --duration {us}us --seed {seed}")
    flows, capacity = tables["flow_times"], 8 * BYTES_PER_US * us
    assert len(flows) == round(load * capacity / mean)
    assert total(flows, "bytes") / capacity == pytest.approx(load, rel=0.02)
    assert tables["flow_summary"][0]["offered_load"] == pytest.approx(
        total(flows, "bytes") / capacity
    )
    assert all(0 <= row["start_us"] < us for row in flows)


def test_each_rank_has_poisson_arrivals_and_uniform_destinations(rocemu):
    flows = times(rocemu, "--sizes 1000 --load 0.1 --duration 1ms --ranks 4")
    for rank in range(4):
        starts = [row["start_us"] for row in flows if row["src"] == rank]
        gaps = [b - a for a, b in itertools.pairwise(starts)]
        for multiple in (0.5, 1, 2, 4):
            longer = sum(gap > multiple * 0.2 for gap in gaps) / len(gaps)
            assert longer == pytest.approx(math.exp(-multiple), abs=0.025)
    pairs = Counter((row["src"], row["dst"]) for row in flows)
    assert set(pairs) == set(itertools.permutations(range(4), 2))
    assert list(pairs.values()) == pytest.approx([20000 / 12] * 12, rel=0.1)


def test_sizes_follow_a_distribution_file_whenever_they_arrive(rocemu):
    name = saved(rocemu, "sizes.txt", "100 0\n1100 80\n11100 100\n")
    flows = times(rocemu, f"--sizes {name} --load 0.1 --duration 500us")
    for half in (flows[: len(flows) // 2], flows[len(flows) // 2 :]):
        for size, share in ((99, 0), (600, 0.4), (1100, 0.8), (6100, 0.9), (11100, 1)):
            below = sum(row["bytes"] <= size for row in half) / len(half)
            assert below == pytest.approx(share, abs=0.02)


def test_a_permutation_gives_each_rank_one_partner_on_another_host(rocemu):
    words = "--destinations permutation --ranks 12 --xpus-per-host 4 --sizes 8K --duration 20us"
    pairs = {(row["src"], row["dst"]) for row in times(rocemu, words)}
    assert sorted(a for a, _ in pairs) == sorted(b for _, b in pairs) == [*range(12)]
    assert all(a // 4 != b // 4 for a, b in pairs)


def test_hot_ranks_get_their_share_on_top_of_the_usual_one(rocemu):
    words = "--destinations hotspot --hot-ranks 2 --hot-share 0.4 --ranks 10 --sizes 1000"
    flows = times(rocemu, f"{words} --load 0.1 --duration 400us")
    cold = [row["dst"] for row in flows if row["src"] >= 2]
    assert sum(dst < 2 for dst in cold) / len(cold) == pytest.approx(0.4 + 0.6 * 2 / 9, abs=0.02)


def test_incasts_come_on_top_and_have_figures_of_their_own(rocemu):
    words = "--ranks 16 --sizes 20K --duration 1ms"
    tables = run(rocemu, f"{words} --incast 10 --incast-size 100000 --incast-load 0.05")
    incasts = [row for row in tables["flow_times"] if row["role"] == "incast"]
    others = [row for row in tables["flow_times"] if row["role"] == "measured"]
    events = Counter((row["start_us"], row["dst"]) for row in incasts)
    assert list(events.values()) == [10] * round(0.05 * 16 * BYTES_PER_US * 1000 / 1e6)
    assert len({(row["start_us"], row["src"]) for row in incasts}) == len(incasts)
    assert {(row["bytes"], row["tag"]) for row in incasts} == {(100000, 200)}
    arrival = lambda row: (row["src"], row["dst"], row["start_us"])  # noqa: E731
    assert [*map(arrival, others)] == [*map(arrival, times(rocemu, words))]
    [summary] = tables["flow_summary"]
    assert (summary["flows"], summary["incast_flows"]) == (len(others), len(incasts))
    assert summary["incast_p99"] == nearest_rank([row["slowdown"] for row in incasts], 99)


def test_ports_of_different_speeds_get_the_same_load(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 4)
    config["layer1"] = [
        {**config["layer1"][0], "name": speed, "speed": speed, "port_names": names}
        for speed, names in (
            ("speed_100_gbps", ["port1", "port2"]),
            ("speed_400_gbps", ["port3", "port4"]),
        )
    ]
    flows = times(rocemu, "--sizes 1000 --load 0.2 --duration 1ms --config", config)
    sent = [sum(row["bytes"] for row in flows if row["src"] == rank) for rank in range(4)]
    crowded = rocemu.json(
        "flows", "--sizes", "8K", "--load", 0.9, "--duration", "3ms", "--config", config
    )
    assert "rank 0 is sent 1.3 times its line rate" in crowded["warnings"][0]
    assert sent == pytest.approx([0.2 * gbps * 1e6 / 8 for gbps in (100, 100, 400, 400)], rel=0.05)


def test_the_figures_are_those_of_the_flows_after_the_warm_up(rocemu):
    tables = run(rocemu, "--sizes hadoop --load 0.6 --duration 1ms --warmup 300us --ranges 5")
    flows = [row for row in tables["flow_times"] if row["start_us"] >= 300]
    assert {row["role"] for row in tables["flow_times"] if row["start_us"] < 300} == {"warm-up"}
    assert total(flows, "bytes") / (8 * BYTES_PER_US * 700) == pytest.approx(0.6, rel=0.02)
    everything = {**tables["flow_summary"][0], "size_from": 0, "size_to": math.inf}
    for row in [*tables["slowdown"], everything]:
        own = [f for f in flows if row["size_from"] <= f["bytes"] <= row["size_to"]]
        slowdowns = [f["fct_us"] / f["ideal_fct_us"] for f in own]
        assert (row["flows"], row["unfinished"]) == (len(own), 0)
        assert [row["mean"], row["p50"], row["p95"], row["p99"]] == pytest.approx(
            [statistics.mean(slowdowns), *(nearest_rank(slowdowns, p) for p in (50, 95, 99))]
        )
    assert [row["flows"] for row in tables["slowdown"]] == pytest.approx(
        [len(flows) / 5] * 5, rel=0.02
    )
    assert total(tables["slowdown"], "flows") == len(flows)


@pytest.mark.parametrize("utilisation", [0.3, 0.6, 0.8])
def test_one_frame_flows_into_one_port_wait_as_in_an_md1_queue(rocemu, utilisation):
    senders, wire_bytes = 64, 4096 + FRAME_OVERHEAD + RETH
    service_us = wire_bytes / BYTES_PER_US
    load = utilisation * 4096 / wire_bytes / senders
    words = f"--ranks {senders + 1} --destinations hotspot --hot-share 1 --sizes 4096 --cc none"
    flows = times(rocemu, f"{words} --load {load} --duration 15ms")
    waits = [row["fct_us"] - alone_us(4096) for row in flows if row["dst"] == 0]
    assert statistics.mean(waits) == pytest.approx(
        utilisation * service_us / (2 * (1 - utilisation)), rel=0.05
    )


def test_each_flow_has_fresh_qps_and_every_frame_is_sound(rocemu, tmp_path):
    words = "--sizes hadoop --ranks 4 --duration 100us --ipv6 --vlan 7 --pcap run.pcap"
    tables = run(rocemu, words, tables="flow_times,ports")
    flows = tables["flow_times"]
    assert_counters_balance(tables)
    assert len({row["qp_id"] for row in flows}) == len(flows)
    assert total(tables["ports"], "roce_v2_qps_configured") == 2 * len(flows)
    frames = check_capture(tmp_path / "run.pcap")
    assert {int(frame["qp"], 16) for frame in frames} == {row["qp_id"] for row in flows}


@pytest.mark.parametrize("qps", [1, 3])
def test_flows_that_reuse_qps_take_their_pairs_in_turn_and_finish_in_order(rocemu, qps):
    words = f"--sizes hadoop --ranks 3 --load 0.7 --duration 1ms --reuse-qps --qps {qps}"
    tables = run(rocemu, words, tables="flow_times,ports")
    assert_counters_balance(tables)
    assert total(tables["ports"], "roce_v2_qps_configured") == 2 * 6 * qps
    for pair in itertools.permutations(range(3), 2):
        own = [row for row in tables["flow_times"] if (row["src"], row["dst"]) == pair]
        for turn in range(qps):
            ends = [round(row["start_us"] + row["fct_us"], 6) for row in own[turn::qps]]
            assert ends == sorted(ends)
            assert len({row["qp_id"] for row in own[turn::qps]}) == 1


@pytest.mark.parametrize("cc", ["dcqcn", "hpcc"])
def test_a_receiver_that_has_ended_acknowledges_frames_that_come_again(rocemu, cc):
    words = f"--sizes 9000 --duration 200us --timeout 1ms --cc {cc} --set fabric.loss=0.03"
    tables = run(rocemu, words, tables="flow_summary,flow_times,ports,drops")
    assert tables["flow_summary"][0]["unfinished"] == 0
    assert max(row["fct_us"] for row in tables["flow_times"]) > 1000
    assert {row["reason"] for row in tables["drops"]} == {"loss"}
    assert total(tables["ports"], "roce_v2_qps_configured") == 2 * len(tables["flow_times"])


def test_an_ack_that_is_sent_again_invents_no_marks(rocemu, build_plugin):
    source = """#include <rocemu/cc.h>
    #include <stdio.h>
    static void on_ack(struct rocemu_cc_qp *qp, uint64_t now, const struct rocemu_cc_ack *ack)
    { if (ack->marked_frames) fprintf(stderr, "%u\\n", ack->marked_frames); }
    const struct rocemu_cc rocemu_cc_plugin = {2, 0, "mine", .on_ack = on_ack,
                                               .needs = ROCEMU_CC_FEEDBACK};"""
    lossy = fabric(loss=0.01, ecn={"kmin_bytes": 5000, "kmax_bytes": 20000})
    words = ("--sizes", "64K", "--load", 0.7, "--duration", "1ms", "--timeout", "1ms")
    done = rocemu("flows", *words, "--testbed", lossy, "--cc", build_plugin(source), "--json")
    marked = json.loads(done.stdout)["tables"]["flow_summary"][0]["ecn_ce_rx"]
    assert 0.99 * marked < sum(map(int, done.stderr.split())) <= marked


@pytest.mark.parametrize(
    "duration", [{"choice": "continuous"}, {"fixed_seconds": {"seconds": 0.003}}]
)
def test_background_traffic_outlasts_the_flows(rocemu, duration):
    config = rocemu.config("all_reduce", "--ranks", 4)
    ends = {"device": {"tx_names": ["rank0-ip"], "rx_names": ["rank1-ip"]}}
    config["flows"] = [
        {"name": "noise", "tx_rx": ends, "rate": {"percentage": 1}, "duration": duration}
    ]
    words = "--sizes 30M --load 0.6 --duration 500us --config"
    tables = run(rocemu, words, config, tables="flow_summary,raw_flows")
    assert tables["raw_flows"][0]["last_rx_ms"] > tables["flow_summary"][0]["end_ms"] > 0.6


@pytest.mark.parametrize("reuse", [(), ("--reuse-qps",)])
def test_flows_that_never_finish_are_the_tail(rocemu, reuse):
    dead = fabric(faults=[{"at_ns": 50000, "action": "down", "port": "port8"}])
    words = ("flows", "--sizes", "8K", "--duration", "100us", "--timeout", "1ms", *reuse)
    result = rocemu.json(*words, "--testbed", dead, "--tables", "all", status=1)
    flows, [summary] = result["tables"]["flow_times"], result["tables"]["flow_summary"]
    lost = [row for row in flows if "fct_us" not in row]
    assert all(7 in (row["src"], row["dst"]) for row in lost)
    assert all(row in lost for row in flows if row["dst"] == 7 and row["start_us"] > 50)
    assert (summary["flows"], summary["unfinished"]) == (len(flows), len(lost))
    assert "p50" in summary
    assert not {"mean", "p95", "p99"} & set(summary)
    assert result["errors"][0].startswith(f"{len(lost)} of {len(flows)} flows failed")
    assert "retry limit exceeded" in result["errors"][0]


def test_drain_gives_up_the_flows_that_are_left(rocemu):
    words = ("flows", "--sizes", "1M", "--duration", "200us", "--tables", "flow_times,flow_summary")
    whole, cut = (rocemu.json(*words, *more) for more in ((), ("--drain", "5us")))
    late = [row["start_us"] + row["fct_us"] > 205 for row in whole["tables"]["flow_times"]]
    assert ["fct_us" not in row for row in cut["tables"]["flow_times"]] == late
    assert cut["tables"]["flow_summary"][0]["unfinished"] == sum(late) > 0
    verdict = f"# {sum(late)} of {len(late)} flows had not finished when the run ended."
    assert verdict in rocemu(*words, "--drain", "5us").stdout
    assert f"only {len(late) - sum(late)} of {len(late)} flows" in cut["warnings"][0]


def test_an_interrupted_run_counts_the_flows_that_had_arrived(rocemu, tmp_path):
    words = ("flows", "--duration", "20s", "--sizes", "100M", "--load", 0.9, "--pcap", "run.pcap")
    command = rocemu.command(*words, "--json", "--tables", "flow_times,flow_summary")
    with Background(command, tmp_path) as process:
        capture = tmp_path / "run.pcap"
        wait_until(lambda: capture.exists() and capture.stat().st_size > 1e6)
        process.process.send_signal(signal.SIGINT)
        tables = process.result(status=130)["tables"]
    [summary] = tables["flow_summary"]
    assert 0 < summary["unfinished"] <= summary["flows"] == len(tables["flow_times"]) < 1000


@pytest.mark.threaded
@pytest.mark.parametrize("cc", ["dcqcn", "hpcc"])
def test_looking_and_threads_change_nothing(rocemu, cc):
    words = f"--ranks 16 --sizes hadoop --load 0.5 --duration 300us --incast 8 --cc {cc}"
    words += " --incast-load 0.1"
    tables = "flow_times,slowdown,flow_summary,ports,drops,diagnosis,switch_ports"
    watched = ("--threads", 2, "--series", "7us", "--pcap", "run.pcap", "--out", "run.db")
    plain, observed = (
        run(rocemu, words, "--testbed", CLOS, *more, tables=tables) for more in ((), watched)
    )
    assert observed == plain
    assert plain != run(rocemu, words, "--testbed", CLOS, "--seed", 2, tables=tables)


def test_hpcc_beats_dcqcn_in_the_tail_of_short_flows(rocemu):
    words = "--ranks 16 --speed 100 --mtu 1024 --load 0.5 --duration 20ms --ranges 2"
    hpcc, dcqcn = (
        run(rocemu, f"{words} --cc {cc}", tables="slowdown")["slowdown"][0]["p99"]
        for cc in ("hpcc", "dcqcn")
    )
    assert 2 * hpcc < dcqcn


def test_series_follow_the_flows_that_are_under_way(rocemu):
    tables = run(rocemu, "--sizes 4M --duration 200us --series 10us", tables="flow_times,qp_series")
    for flow in tables["flow_times"]:
        rows = [row for row in tables["qp_series"] if row["source_qp_id"] == flow["qp_id"]]
        assert {(r["source_rank"], r["destination_rank"]) for r in rows} == {
            (flow["src"], flow["dst"])
        }
        assert len(rows) == pytest.approx(flow["fct_us"] / 10, abs=2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--cc none --ranks 2 --sizes 1M --load 0.8", "oversubscription"),
        ("--cc none --destinations hotspot --hot-share 1 --load 0.12 --sizes 64K", "latency"),
        (
            "--cc dcqcn:paper --destinations hotspot --hot-share 1 --load 0.12 --sizes 16M",
            "congestion_control",
        ),
        (
            "--cc none --sizes 4M --ranks 2"
            ' --set nic.slow_receivers=[{"location":"1","drain_gbps":20}]',
            "pause",
        ),
        ("--sizes 64K --set fabric.loss=0.001", "loss"),
        ("--ranks 2 --sizes hadoop --load 0.6 --reuse-qps", "oversubscription"),
        (
            "--sizes hadoop --load 0.5 --set fabric.topology="
            '{"kind":"leaf_spine","leaves":2,"spines":1,"link_gbps":100}',
            "oversubscription",
        ),
    ],
)
def test_the_diagnosis_names_where_flows_waited(rocemu, words, cause):
    tables = run(rocemu, f"{words} --duration 3ms", tables="diagnosis,flow_times")
    lost_ms = sum(row["fct_us"] - row["ideal_fct_us"] for row in tables["flow_times"]) / 1000
    first = tables["diagnosis"][0]
    assert first["cause"] == cause
    assert first["lost_ms"] / first["share"] * 100 == pytest.approx(lost_ms)


def test_a_light_load_has_no_diagnosis(rocemu):
    assert "The flows lost under 5% of their time." in rocemu("flows", "--load", 0.01).stdout


def test_a_sweep_draws_the_flows_of_each_point(rocemu):
    words = ("flows", "--sizes", "10000", "--tables", "flow_summary")
    rows = rocemu.json(*words, "--vary", "load=0.1,0.2", "--vary", "duration=10us,30us")
    assert [row["flows"] for row in rows["tables"]["flow_summary"]] == [40, 120, 80, 240]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--load 0", '--load: "0" is not a number above 0 and up to 1'),
        ("--load 1.01", '--load: "1.01" is not a number above 0 and up to 1'),
        ("--load 50%", '--load: "50%" is not a number above 0 and up to 1'),
        ("--vary load=0.5,0", "--vary load=0: "),
        ("--sizes web", "a size such as 64K, or one of websearch, hadoop, storage"),
        ("--sizes 0", "a flow must have from 1 byte to 1T"),
        ("--sizes 1G --duration 1us", "since the mean flow has 1073741824 bytes"),
        ("--sizes 1 --duration 10s", "the limit is 16000000"),
        ("--warmup 10ms", "--warmup: the warm-up is a part of --duration"),
        ("--hot-share 0.5", "--hot-share: this option needs --destinations hotspot"),
        ("--destinations hotspot --hot-ranks 8", "must be fewer hot ranks than the 8 ranks"),
        ("--incast-size 1M", "--incast-size: this option needs --incast"),
        ("--incast 8", "8 is more than the 7 ranks that can send"),
        ("--xpus-per-host 8", "rank 0 has no rank to send to"),
        ("--ranks 3 --ports 2 --destinations permutation", "to have a partner elsewhere"),
        ("--qps 2", "add --reuse-qps"),
        ("--xpus-per-host 2 --interconnect 100", "every flow crosses the network"),
        ("--base-rtt 5us", "--base-rtt: this option is for DPDK ports"),
        ("--timeline t.json", "this run has only flows"),
        ("--vary seed=1,2 --hpcc-fct f", "describes one run"),
        ("--out f --hpcc-fct f", "f: would be replaced by the file of --hpcc-fct"),
    ],
)
def test_bad_flags_are_refused(rocemu, words, message):
    assert message in rocemu("flows", *words.split(), status=2).stderr


@pytest.mark.parametrize(
    ("words", "warning"),
    [
        ("--duration 10us", "so few flows arrive (1)"),
        ("--incast 7 --duration 100us --sizes 8K", "no incast arrives"),
        (
            "--destinations hotspot --hot-share 1 --sizes 8K --duration 200us",
            "rank 0 is sent 2.1 times its line rate",
        ),
    ],
)
def test_a_load_that_is_not_as_meant_gets_a_warning(rocemu, words, warning):
    [given] = rocemu.json("flows", *words.split())["warnings"]
    assert warning in given


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0\n100 50\n90 100\n", "line 3: the sizes must rise, but 90 follows 100"),
        ("0 0\n\n100 50\n200 40\n", "line 4: the cumulative percentages must rise, but 40 follows"),
        ("0 0\n100 50\n200 50\n", "line 3: the cumulative percentages must rise"),
        ("100 5\n200 100\n", "line 1: the distribution must begin at 0 percent, not 5"),
        ("0 0\n100 90\n\n", "line 2: the distribution must end at 100 percent, not 90"),
        ("0 0\n100 0.5\n200 1\n", "multiply its fractions by 100"),
        ("0 0\n100 101\n", "line 2: the percentage must be a number from 0 to 100"),
        ("0,0\n100,100\n", "line 1: a point is a size in bytes and a cumulative percentage"),
        (
            "size cdf\n0 0\n",
            'line 1: the size must be a number from 0 to 1099511627776, not "size"',
        ),
        ("0 0\nnan 100\n", "line 2: the size must be a number"),
        ("", "is empty"),
    ],
)
def test_bad_distributions_get_the_line_and_the_cause(rocemu, text, message):
    stderr = rocemu("flows", "--sizes", saved(rocemu, "sizes.txt", text), status=2).stderr
    assert "sizes.txt: " in stderr
    assert message in stderr
