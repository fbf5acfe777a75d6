"""Incast under each kind of congestion control, and plug-ins."""

import json
import statistics

import pytest

from flow_files import hpcc_flows, saved
from harness import RING, ROOT, SHARED, fabric, needs_shared, total

INCAST = ["bench", "gather", "--ranks", 9, "-b", "1152M"]
TABLES = "summary,qpairs,ports,switch_ports,flows,drops"
# 128 MiB from each of 8 senders, in messages of 32 frames, at 400 Gb/s.
INCAST_MS = 8 * 1024 * (32 * 4178 + 16) * 8 / 400e6


def busy(tables):
    return INCAST_MS / tables["summary"][0]["completion_time"]


def jain(tables):
    rates = [flow["flow_size"] / flow["completion_time_ms"] for flow in tables["flows"]]
    assert len(rates) == 8
    return sum(rates) ** 2 / (len(rates) * sum(rate**2 for rate in rates))


def pauses(tables):
    return total(tables["switch_ports"], "pause_frames_tx")


def assert_balanced(tables):
    ports, switch, qps = tables["ports"], tables["switch_ports"], tables["qpairs"]
    assert pauses(tables) == total(ports, "pause_frames_rx")
    assert total(ports, "frames_tx") == total(switch, "frames_rx")
    assert total(switch, "frames_tx") + pauses(tables) == total(ports, "frames_rx")
    assert total(switch, "frames_rx") == total(switch, "frames_tx") + total(switch, "drops")
    assert total(qps, "frames_delta") == total(tables["drops"], "frames")
    assert total(switch, "ecn_marks") == total(ports, "ecn_ce_rx") == total(qps, "ecn_ce_rx")
    assert total(qps, "cnp_tx") == total(qps, "cnp_rx")


def test_pfc_alone_fills_the_link_without_loss(rocemu):
    tables = rocemu.tables(TABLES, *INCAST, "--cc", "none")
    assert_balanced(tables)
    assert tables["drops"] == []
    assert pauses(tables) > 0
    assert total(tables["qpairs"], "cnp_tx") == 0
    assert 0.99 <= busy(tables) <= 1


def test_dcqcn_spares_the_pauses_and_shares_the_link(rocemu):
    alone = rocemu.tables("switch_ports", *INCAST, "--cc", "none")
    tables = rocemu.tables(TABLES, *INCAST)
    assert_balanced(tables)
    assert tables["drops"] == []
    assert 0 < total(tables["qpairs"], "cnp_tx") < total(tables["qpairs"], "ecn_ce_rx")
    assert pauses(tables) < pauses(alone) / 10
    assert busy(tables) >= 0.85
    assert jain(tables) >= 0.95


@pytest.mark.parametrize("algorithm", ["dctcp", "swift"])
def test_a_window_keeps_the_link_full_without_pauses(rocemu, algorithm):
    tables = rocemu.tables(TABLES, *INCAST, "--cc", algorithm)
    assert_balanced(tables)
    marks = total(tables["qpairs"], "ecn_ce_rx")
    assert total(tables["qpairs"], "cnp_tx") == (marks if algorithm == "dctcp" else 0)
    assert pauses(tables) == 0
    assert busy(tables) >= 0.95
    assert jain(tables) >= 0.95


LOSSY = [*INCAST, "--cc", "none", "--no-pfc", "--testbed", fabric(buffer_bytes=1 << 20)]


def test_with_neither_the_run_completes_by_retransmitting(rocemu):
    tables = rocemu.tables(TABLES, *LOSSY, "--retries", 254)
    assert_balanced(tables)
    assert {row["reason"] for row in tables["drops"]} == {"buffer_full"}
    assert total(tables["qpairs"], "frames_retx") >= total(tables["drops"], "frames") > 0
    assert total(tables["qpairs"], "messages_received") == 8 * 1024


def test_with_neither_and_no_retries_the_failure_names_the_qp(rocemu):
    result = rocemu.json(*LOSSY, "--retries", 0, status=1)
    assert "QP" in result["errors"][0]
    assert "retry limit" in result["errors"][0]


@needs_shared
@pytest.mark.parametrize("senders", [2, 8])
def test_the_ns3_preset_agrees_with_ns3(rocemu, senders):
    reference = json.loads((SHARED / "reference/dcqcn-incast.json").read_text())
    common = reference["common"]
    (scenario,) = (
        s for s in reference["scenarios"] if s["name"] == f"{senders}-to-1/shipped/32MiB"
    )
    expected = [max(run["fct_ns"]) / common["lone_flow_fct_ns"] for run in scenario["runs"]]
    testbed = fabric(
        link_delay_ns=common["link_delay_ns"],
        buffer_bytes=scenario["shared_pool_bytes"],
        ecn={key: common["ecn"][key] for key in ("kmin_bytes", "kmax_bytes", "pmax")},
    )

    def completion(count, seed):
        size = (count + 1) * common["flow_bytes"]
        words = ["bench", "gather", "--ranks", count + 1, "-b", size, "--speed", 100, "--mtu", 1000]
        words += ["--message-size", "64M", "--cc", "dcqcn:ns3", "--testbed", testbed]
        return rocemu.tables("summary", *words, "--seed", seed)["summary"][0]["completion_time"]

    ratio = statistics.median(completion(senders, seed) for seed in range(1, 6)) / completion(1, 1)
    assert 0.9 * min(expected) <= ratio <= 1.1 * max(expected)


def test_sampling_shows_the_rates_and_changes_nothing(rocemu):
    words = ["bench", "gather", "--ranks", 3, "-b", "96M"]
    tables = rocemu.tables("summary,qp_series", *words, "--series", "7us")
    assert tables["summary"] == rocemu.tables("summary", *words)["summary"]
    samples = tables["qp_series"]
    assert all(row["rate_gbps"] <= row["target_gbps"] <= 400 for row in samples)
    assert min(row["rate_gbps"] for row in samples) < 200
    assert len({row["alpha"] for row in samples}) > len({row["rate_gbps"] for row in samples})


def test_the_example_plugin_controls_an_incast(rocemu, build_plugin):
    plugin = build_plugin((ROOT / "examples/aimd.c").read_text())
    tables = rocemu.tables(TABLES, *INCAST, "--cc", plugin)
    assert_balanced(tables)
    idle = fabric(nic={"cc": plugin, "cc_params": {"kept_share": 1}})
    assert pauses(tables) < pauses(rocemu.tables(TABLES, *INCAST, "--testbed", idle)) / 10
    assert busy(tables) >= 0.8


def test_the_delay_plugin_holds_its_target(rocemu, build_plugin):
    plugin = build_plugin((ROOT / "examples/delay.c").read_text())
    words = ("--cc", plugin, "--set", "nic.cc_params.target_us=3", "--series", "1ms")
    tables = rocemu.tables(f"{TABLES},cc_series,qp_series", *INCAST, *words)
    assert_balanced(tables)
    assert pauses(tables) == 0
    assert busy(tables) >= 0.99
    delays = [row["value"] for row in tables["cc_series"] if row["series"] == "queueing_us"]
    assert statistics.median(delays) == pytest.approx(3, rel=0.1)
    # By Little's law, the windows hold what the link sends in a round trip.
    samples = [row for row in tables["qp_series"] if round(row["time_ms"]) == 10]
    rtt_us = statistics.mean(row["rtt_ns"] / 1000 for row in samples)
    assert rtt_us == pytest.approx(2.1 + 3, rel=0.1)
    assert total(samples, "window_bytes") == pytest.approx(50_000 * rtt_us, rel=0.1)


def test_timely_keeps_the_round_trip_below_its_high_threshold(rocemu):
    # PFC alone lets 33 MB build up, which is a round trip of 670 us.
    params = {"low_us": 10, "high_us": 50, "min_rtt_us": 10}
    words = ("--testbed", fabric(nic={"cc": "timely", "cc_params": params}), "--series", "1ms")
    tables = rocemu.tables(f"{TABLES},qp_series", *INCAST, *words)
    assert_balanced(tables)
    assert pauses(tables) == total(tables["qpairs"], "cnp_tx") == 0
    assert busy(tables) >= 0.85
    rtts = [row["rtt_ns"] / 1000 for row in tables["qp_series"] if 2 <= row["time_ms"] <= 15]
    assert 5 < statistics.mean(rtts) <= max(rtts) < 50


def test_the_example_plugin_runs_on_the_wall_clock(rocemu, build_plugin):
    """Frames that are sent marked draw CNPs, and so the rate falls."""
    plugin = build_plugin((ROOT / "examples/aimd.c").read_text())
    config = rocemu.config("gather", "--ranks", 2, "-b", "4M", "--speed", 1, "--timeout", "1s")
    connection = {"choice": "reliable_connection", "reliable_connection": {"ecn": "ce"}}
    peer = {"name": "peer", "destination_ip_address": "0.0.0.0"}
    peer["qps"] = [{"qp_name": "marked", "connection_type": connection}]
    config["devices"][1]["rocev2"]["ipv4_interfaces"][0]["peers"] = [peer]
    params = {"kept_share": 0.9, "period_us": 10000}
    testbed = {**RING, "nic": {"cc": plugin, "cc_params": params}}
    result = rocemu.json("run", config, "--testbed", testbed, "--series", "1ms", "--tables", "all")
    assert result["clock"] == "wall"
    assert total(result["tables"]["qpairs"], "cnp_rx") > 0
    rates = [row["rate_gbps"] for row in result["tables"]["qp_series"]]
    assert min(rates) < 1


PLUGIN = """
#include <rocemu/cc.h>
static __attribute__((unused)) void start(struct rocemu_cc_qp *qp, uint64_t now) { %s; }
const struct rocemu_cc rocemu_cc_plugin = { %s };
"""
SOUND = '.version = ROCEMU_CC_VERSION, .name = "mine", '


@pytest.mark.parametrize(
    ("setting", "least_ms", "most_ms"),
    [
        ("qp->rate_bps = 100e9", 255 * 4178 * 8 / 100e6, 256 * 4178 * 8 / 100e6 + 0.003),
        # One frame and one ACK at a time, each over two links of 500 ns.
        ("qp->window_bytes = 4096", 256 * 2169e-6, 256 * 2172e-6),
    ],
)
def test_a_plugin_sets_the_rate_and_the_window(rocemu, build_plugin, setting, least_ms, most_ms):
    plugin = build_plugin(PLUGIN % (setting, SOUND + ".on_start = start"))
    tables = rocemu.tables("summary", "bench", "gather", "--ranks", 2, "-b", "2M", "--cc", plugin)
    assert least_ms <= tables["summary"][0]["completion_time"] <= most_ms


def test_a_paced_qp_makes_up_for_a_wait_by_the_frames_that_it_may(rocemu, build_plugin):
    """Two QPs at 300G hold each other back on a line of 400G, until the shorter has ended."""
    plugin = build_plugin(PLUGIN % ("qp->rate_bps = 300e9", SOUND + ".on_start = start"))
    name = saved(rocemu, "flows.txt", hpcc_flows((0, 1, 1 << 20, 0), (0, 2, 1 << 18, 0)))

    def fct_us(*words):
        words = ("replay", name, "--cc", plugin, "--set", "nic.turn_frames=1", *words)
        return rocemu.tables("flow_times", *words)["flow_times"][0]["fct_us"]

    gap_us = 4178 * 8 / 300e3
    none, three = (fct_us("--set", f"nic.catch_up_frames={frames}") for frames in (0, 3))
    assert none - three == pytest.approx(3 * gap_us, abs=gap_us / 2)
    assert three - fct_us() == pytest.approx(5 * gap_us, rel=0.01)
    assert "from 0 to 8" in rocemu("flows", "--set", "nic.catch_up_frames=9", status=2).stderr


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("int something_else;", "does not define rocemu_cc_plugin"),
        ("int missing(void); int call(void) { return missing(); }", "undefined symbol: missing"),
        (PLUGIN % ("", '.version = 99, .name = "mine"'), ".version is 99"),
        (PLUGIN % ("", SOUND + ".state_size = 5000"), ".state_size is 5000 bytes"),
        (PLUGIN % ("", SOUND + ".port_state_size = 5000"), "are 0 and 5000 bytes"),
        (PLUGIN % ("", SOUND + ".needs = 16"), ".needs is 0x10"),
        (PLUGIN % ("", SOUND + '.series = {"x"}'), "both .series and .on_series"),
    ],
)
def test_an_unsound_plugin_is_refused(rocemu, build_plugin, source, complaint):
    errors = rocemu("bench", "gather", "--cc", build_plugin(source), status=2).stderr
    assert "mine.so" in errors
    assert complaint in errors
