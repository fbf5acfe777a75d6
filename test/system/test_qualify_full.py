"""The suites of `rocemu qualify`, and the eight tests that only `full` has.

ROCEMU_QUALIFY_PORTS=4,32,256 runs every suite at those sizes with the built-in profile, and
ROCEMU_QUALIFY_SEEDS=0:20 looks for a loss of 1e-7 with each of those seeds.
"""

import json
import os
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest

from harness import RING, fabric
from qualifying import COMPLETE, figures, leaf_spine, once, run_one

QUICK = "throughput latency lossless isolation collectives".split()
NEW = "watchdog victim headroom failover reordering trimming training soak".split()
SIZES = os.environ.get("ROCEMU_QUALIFY_PORTS", "").replace(",", " ").split()
SEEDS = range(*map(int, os.environ.get("ROCEMU_QUALIFY_SEEDS", "0:0").split(":")))
FRAME_US = 4178 * 20e-6
SHORT = once(
    watchdog={"max_detect_ms": 20, "max_restore_ms": 20},
    failover={"max_outage_ms": 5},
    incast={"duration_us": 2000},
    soak={"duration_s": 0.005},
)


def verdicts(report):
    return {test["name"]: test["verdict"] for test in report["tests"]}


def watchdog(detect_ms, restore_ms):
    return {"watchdog": {"detect_ns": detect_ms * 1e6, "restore_ns": restore_ms * 1e6}}


def test_each_suite_holds_the_one_before(rocemu):
    quick, standard, full = (
        [line.split()[0] for line in rocemu("qualify", "--list", "--suite", s).stdout.splitlines()]
        for s in ("quick", "standard", "full")
    )
    assert quick == QUICK == [name for name in standard if name in QUICK]
    assert full == standard + NEW


def test_quick_passes(rocemu):
    report = rocemu.json("qualify", "--suite", "quick")
    assert (report["suite"], verdicts(report)) == ("quick", dict.fromkeys(QUICK, "pass"))


def test_a_fabric_with_every_feature_passes_and_its_counters_agree(rocemu):
    words = ["--testbed", COMPLETE, "--ports", 4, "--profile", SHORT]
    words += ["--set", "fabric.pfc=" + json.dumps(watchdog(10, 10))]
    report = rocemu.json("qualify", "--tests", ",".join(NEW), *words)
    assert (verdicts(report), report["warnings"]) == (dict.fromkeys(NEW, "pass"), [])
    for test in report["tests"]:
        assert test["limits"]
        assert test["chart"]["points"]
        assert [row["agrees"] for row in test["counters"]] == [True] * 4


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("ports", SIZES)
@pytest.mark.parametrize("is_complete", [False, True])
def test_a_healthy_fabric_passes_at_this_size(rocemu, ports, is_complete):
    """A test's seeds do not depend on its suite, so `full` stands for the other two."""
    words = ["--testbed", COMPLETE] if is_complete else []
    report = rocemu.json("qualify", "--suite", "full", "--ports", ports, *words, timeout=3600)
    others = {name: verdict for name, verdict in verdicts(report).items() if verdict != "pass"}
    lacking = [] if is_complete else ["watchdog", "failover", "trimming"]
    assert (others, report["warnings"]) == (dict.fromkeys(lacking, "skipped"), [])


def test_what_the_switch_lacks_is_skipped_unless_it_is_required(rocemu, tmp_path):
    names = ["watchdog", "failover", "trimming"]
    words = ["qualify", "--ports", 3, "--profile", SHORT, "--tests"]
    report = rocemu.json(*words, ",".join(["latency", *names]), "--junit", "j.xml")
    assert verdicts(report) == {"latency": "pass"} | dict.fromkeys(names, "skipped")
    assert ElementTree.parse(tmp_path / "j.xml").find("testsuite").get("skipped") == "3"
    assert rocemu.json(*words, "trimming", status=3)["status"] == "inconclusive"

    required = once(**{name: SHORT["tests"].get(name, {}) | {"required": True} for name in names})
    report = rocemu.json(*words, ",".join(names), "--profile", required, status=1)
    assert verdicts(report) == dict.fromkeys(names, "fail")


def fault(action, **target):
    return [{"action": action, **target}]


SLOW_UPLINK = fault("slow", link=["leaf0", "spine1"], speed_gbps=40)
LATE_MARKS = {"kmin_bytes": 30_000_000, "kmax_bytes": 40_000_000}


@pytest.mark.parametrize(
    ("name", "testbed", "cause"),
    [
        ("watchdog", fabric(pfc=watchdog(30, 5)), "detection time is 29."),
        ("watchdog", fabric(pfc=watchdog(5, 30)), "restoration time is 30"),
        ("watchdog", fabric(pfc=watchdog(5, 500)), "does not restore it"),
        ("watchdog", fabric(pfc=watchdog(0.1, 5)), "its watchdog fires so soon"),
        ("watchdog", fabric(pfc={"priorities": [4]}), "does not honour PFC"),
        ("victim", fabric(ecn=False), "pauses hold the flow back, because the incast draws no CNP"),
        ("victim", fabric(ecn=LATE_MARKS), "marks only above the PFC threshold"),
        ("victim", fabric(ecn={"kmax_bytes": 40_000_000, "pmax": 1e-4}), "marks too late"),
        ("headroom", fabric(pfc={"headroom_bytes": 30_000}), "too little PFC headroom"),
        ("headroom", fabric(pfc=False), "does not honour PFC"),
        ("headroom", fabric(loss=0.001), "a lossy link"),
        ("failover", leaf_spine(convergence_ns=7e6), "the routes converge too slowly"),
        ("failover", leaf_spine(spines=1), "the fabric has no other path"),
        ("failover", leaf_spine(loss=0.01), "lost before the link was taken down"),
        ("reordering", leaf_spine(balance="adaptive"), "spreads a flow over several paths"),
        ("trimming", fabric(trim={"priority": 0}), "neither whole nor trimmed"),
        ("trimming", fabric(trim={"priority": 0, "at_bytes": 1e6}), "no queue of their own"),
        ("trimming", fabric(trim={"last_hop_dscp": 0, "priority": 6}), "keep DSCP 0"),
        ("incast", leaf_spine(balance="adaptive"), "none was lost, so the fabric reorders"),
        ("burst", fabric(trim={"at_bytes": 1e6}), "the switch trims the lossy priority"),
        ("training", leaf_spine(faults=SLOW_UPLINK, spines=2, balance="spray"), "leaf0"),
        ("soak", fabric(faults=fault("loss", port="port3", loss=1e-3, at_ns=4e6)), "of port 3"),
        ("soak", leaf_spine(2, faults=[SLOW_UPLINK[0] | {"at_ns": 3e6}], balance="spray"), "slow"),
    ],
)
def test_a_planted_fault_fails_its_test_with_its_cause(rocemu, name, testbed, cause):
    words = ["--ports", 4, *(["--rx-reordering"] if name == "training" else [])]
    test = run_one(rocemu, name, testbed, *words, profile=SHORT, status=1)
    assert cause in test["message"]


@pytest.mark.parametrize(("detect_ms", "restore_ms", "speed"), [(1, 3, 400), (200, 400, 100)])
def test_the_watchdogs_times_are_measured(rocemu, detect_ms, restore_ms, speed):
    testbed = fabric(pfc=watchdog(detect_ms, restore_ms))
    test = run_one(rocemu, "watchdog", testbed, "--ports", 2, "--speed", speed)
    expected = {"detect_ms": detect_ms, "restore_ms": restore_ms}
    assert figures(test, "storm") == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("buffer", "alpha", "headroom", "delay_ns"),
    [(64 << 20, 0.125, 100_000, 500), (1_000_000, 0.5, 12_000, 100), (8 << 20, 2, 10**6, 5000)],
)
def test_xoff_and_headroom_are_measured(rocemu, buffer, alpha, headroom, delay_ns):
    pfc = {"alpha": alpha, "headroom_bytes": headroom}
    testbed = fabric(buffer_bytes=buffer, pfc=pfc, link_delay_ns=delay_ns)
    assert figures(run_one(rocemu, "headroom", testbed, "--ports", 2), "ingress") == {
        # Under a dynamic threshold one port takes alpha / (1 + alpha) of the buffer.
        "xoff_bytes": pytest.approx(buffer * alpha / (1 + alpha), abs=2 * 1024),
        "headroom_bytes": pytest.approx(headroom, abs=1024),
        # A round trip at 50 bytes a nanosecond, less the gaps between frames.
        "needed_bytes": pytest.approx(2 * delay_ns * 50 * 1024 / 1044, abs=3 * 1024),
    }


def test_a_figure_is_held_to_what_the_profile_expects(rocemu):
    profile = once(headroom={"xoff_bytes": 5_000_000})
    test = run_one(rocemu, "headroom", fabric(), "--ports", 2, profile=profile, status=1)
    assert "more than 10% from the profile's 5000000" in test["message"]
    assert (test["limits"][0]["at_least"], test["limits"][0]["at_most"]) == (4.5e6, 5.5e6)


def test_under_pfc_alone_a_victim_is_paused_as_long_as_its_port(rocemu):
    # Four ports each offer 90% to the congested one and get 25%, so they are paused the rest.
    test = run_one(rocemu, "victim", fabric(), "--ports", 9)
    assert figures(test, "PFC alone") == {
        "victim_percent": pytest.approx(100 * 25 / 90, rel=0.25),
        "bystander_percent": pytest.approx(100, abs=0.1),
        "paused_culprits": 4,
        "paused_bystanders": 0,
    }


def test_an_overloaded_uplink_is_not_laid_on_the_incast(rocemu):
    # Seven streams of 20% cross the only uplink each way, and four of them are the culprits'.
    profile = once(victim={"load_percent": 20})
    test = run_one(rocemu, "victim", leaf_spine(spines=1), "--ports", 16, profile=profile, status=1)
    assert "the flow is slow without the incast too" in test["message"]
    assert figures(test, "no incast")["paused_bystanders"] == 2 * 7 - 4


def test_the_outage_is_the_time_that_routes_take(rocemu):
    testbed = leaf_spine(convergence_ns=3e6)
    test = run_one(rocemu, "failover", testbed, "--ports", 4, profile=SHORT)
    assert figures(test, "link down")["outage_ms"] == pytest.approx(3, abs=0.051)
    assert figures(test, "link up")["lost_frames"] == 0


def test_reordering_is_as_deep_as_the_paths_differ(rocemu):
    def run(delay_ns, status):
        links = [{"from": "a", "to": "b", "delay_ns": ns} for ns in (500, 500 + delay_ns)]
        topology = {"kind": "graph", "switches": ["a", "b"], "links": links}
        testbed = fabric(topology=topology, balance="spray")
        test = run_one(
            rocemu, "reordering", testbed, "--ports", 2, "--rx-reordering", status=status
        )
        assert figures(test, "streams") == {
            "reordered_percent": pytest.approx(50, abs=0.1),
            "depth_frames": pytest.approx(delay_ns / 1e3 / (FRAME_US / 0.7), abs=2),
        }
        return test

    run(10_000, status=0)
    assert "differ too much in delay" in run(50_000, status=1)["message"]


@pytest.mark.parametrize("rewrite_length", [True, False])
def test_trimming_gives_the_size_and_the_depth(rocemu, rewrite_length):
    trim = {"at_bytes": 415_800, "size_bytes": 200, "rewrite_length": rewrite_length}
    test = run_one(rocemu, "trimming", fabric(trim=trim), "--ports", 3)
    trimmed = figures(test, "trimmed")
    assert (trimmed["size_bytes"], trimmed["lost_percent"]) == (200, 0)
    # Of two lines' frames, whole and trimmed ones together fill one line.
    assert trimmed["trimmed_percent"] == pytest.approx(100 / (2 - 2 * 224 / 4178), abs=0.5)
    assert all(row["agrees"] for row in test["counters"])


def test_a_step_takes_its_compute_and_its_gradients_time(rocemu):
    profile = once(training={"tflops": 1e6})
    test = run_one(rocemu, "training", fabric(), "--ports", 4, profile=profile)
    layer = 2 * 1024 * (1024 + 256) + 3 * 1024 * 3584
    gradient_bytes = 4 * (2 * layer + 2 * 8192 * 1024)
    ring_ms = 2 * 3 / 4 * gradient_bytes / 4096 * FRAME_US / 1e3
    assert figures(test, "step")["step_ms"] == pytest.approx(ring_ms, rel=0.02)


def test_default_limits_follow_the_size_and_written_ones_do_not(rocemu):
    def limits(ports, **tests):
        words = ["--tests", "latency", "--ports", ports, "--profile", once(**tests)]
        profile = rocemu.json("qualify", *words)["profile"]["tests"]
        return profile["collectives"]["min_percent"], profile["training"]["max_cost_percent"]

    assert limits(8) == (90, 11)
    # A rank's share of 128 MiB takes 10.5 us of the line, and of 160 MB 12.5 us. 5 us are allowed.
    assert limits(256) == (int(98 * 10.49 / 15.49), 10 + 100 * 5 / 12.5)
    assert limits(256, collectives={"min_percent": 90}, training={"max_cost_percent": 5}) == (90, 5)


@pytest.mark.parametrize("name", ["throughput", "lossless", "incast", "soak"])
def test_a_test_runs_long_enough_for_the_loss_rate_of_the_profile(rocemu, name):
    profile = once(incast={"duration_us": 1000}, soak={"duration_s": 0.001})
    profile |= {"loss_rate": 1e-5, "repetitions": 2}
    bound = run_one(rocemu, name, fabric(), "--ports", 3, profile=profile)["loss_bound"]
    assert (1 - bound["loss_rate"]) ** bound["frames"] == pytest.approx(0.05)
    assert 0.7e-5 < bound["loss_rate"] <= 1e-5


@pytest.mark.parametrize("seed", SEEDS)
def test_a_loss_of_1e_7_is_caught_or_outside_the_stated_bound(rocemu, seed):
    for profile in (once(), once() | {"loss_rate": 2e-8}):
        words = ["--tests", "throughput", "--set", "fabric.loss=1e-7", "--profile", profile]
        line = rocemu.command("qualify", *words, "--seed", seed, "--json")
        [test] = json.loads(subprocess.run(line, capture_output=True, check=False).stdout)["tests"]
        assert test["verdict"] == "fail" or test["loss_bound"]["loss_rate"] > 1e-7


def test_an_interrupted_soak_keeps_what_it_measured(rocemu, tmp_path):
    # The device's program runs just before the soak, and so tells when that has begun.
    dut = "sh -c 'touch $ROCEMU_PHASE; echo {}'"
    words = ["--tests", "soak", "--soak", "24h", "--ports", 2, "--dut-command", dut, "--json"]
    line = rocemu.command("qualify", *words, "--html", "r.html", "--save", "r.json")
    with subprocess.Popen(line, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        try:
            while process.poll() is None and not (tmp_path / "before").exists():
                time.sleep(0.02)
            time.sleep(1)
        finally:
            process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=60)[0])

    [test] = report["tests"]
    soak = figures(test, "soak")
    assert (process.returncode, report["status"], test["verdict"]) == (
        130,
        "manual",
        "inconclusive",
    )
    assert "of 86400 s; until then, none of" in test["message"]
    assert soak["sent_frames"] == pytest.approx(2 * 0.9 * soak["duration_s"] * 1e6 / FRAME_US, 0.02)
    assert (soak["lost_frames"], test["loss_bound"]["frames"]) == (0, soak["sent_frames"])
    assert json.loads((tmp_path / "r.json").read_text()) == report
    assert test["message"] in (tmp_path / "r.html").read_text()
    assert (tmp_path / "after").exists()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--suite", "fast"), "quick, standard or full"),
        (("--suite", "full", "--tests", "soak"), "--suite: --tests takes its place"),
        (("--suite", "full", "--ports", 3), "the victim test needs 4 ports"),
        (("--soak", "1s"), "--soak: the soak test is not among those chosen"),
        (("--profile", {"loss_rate": 1e-15}), "profile.loss_rate: a port would send for"),
        (("--profile", {"loss_rate": -1}), "profile.loss_rate"),
        (("--profile", once(training={"model": "lama"})), "profile.tests.training.model: lama"),
        (("--profile", once(failover={"max_outage_ms": 0.2})), "failover.resolution_us"),
        (("--link-command", "true"), "only the failover test uses this program"),
        (("--link-command", "true", "--suite", "full"), "takes its own link down"),
        (("--command-timeout", "1s"), "there is no --dut-command"),
        (("--dut-command", "no-such-program x"), '--dut-command: "no-such-program" is neither'),
        (("--dut-command", "cat 'open"), "--dut-command: "),
        (("--save", "r", "--html", "r"), "--html and --save name the same file"),
        (("--baseline", "absent.json"), "--baseline: absent.json"),
        (("--baseline", RING), "holds no test of a qualification"),
        (("--baseline", {"format": 1, "tester": {}, "tests": [{}]}), "tests[0]: the test needs"),
    ],
)
def test_bad_input_is_refused_before_any_test(rocemu, words, complaint):
    done = rocemu("qualify", *words, status=2)
    assert complaint in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("speed", [10, 25])
def test_frames_that_a_storms_last_pause_holds_are_not_lost(rocemu, speed):
    """65,535 quanta last 1.34 ms at 25G, which is longer than settle_us."""
    words = ["--tests", "isolation,headroom", "--ports", 2, "--speed", speed, "--profile", once()]
    report = rocemu.json("qualify", *words)
    assert (set(verdicts(report).values()), report["warnings"]) == ({"pass"}, [])


@pytest.mark.parametrize("ports", [3, 5])
def test_failover_crosses_two_leaves_with_an_odd_number_of_ports(rocemu, ports):
    test = run_one(rocemu, "failover", leaf_spine(), "--ports", ports, profile=SHORT)
    assert figures(test, "link down")["affected_flows"] > 0


def test_a_fabric_that_buffers_a_whole_storm_is_not_said_to_drop_it(rocemu):
    """Each port has a leaf to itself, and 32 spines pause at 7.5 MB each."""
    topology = {"kind": "leaf_spine", "leaves": 4, "spines": 32}
    testbed = fabric(topology=topology, balance="adaptive", pfc={"watchdog": True})
    test = run_one(rocemu, "watchdog", testbed, "--ports", 4, status=3)
    assert "list two ports of one switch first" in test["message"]


def test_an_incast_that_overflows_the_reorder_window_says_so(rocemu):
    words = ["--ports", 32, "--rx-reordering"]
    testbed = leaf_spine(16, balance="adaptive")
    profile = once(incast={"duration_us": 10000})
    test = run_one(rocemu, "incast", testbed, *words, profile=profile, status=1)
    assert "reorder window: the fabric spreads a flow over paths that pauses" in test["message"]
    assert test["counters"][0] == {"counter": "drops", "switch": 0, "tester": 0, "agrees": True}


def test_a_marking_curve_beyond_the_sweep_is_named_as_a_cause(rocemu):
    profile = once(ecn={"frames": 5000, "max_depth_us": 10})
    test = run_one(rocemu, "ecn", fabric(), "--ports", 3, profile=profile, status=1)
    assert "or Kmin lies beyond ecn.max_depth_us" in test["message"]


def test_a_depth_limit_without_rx_reordering_draws_a_warning(rocemu):
    words = ["qualify", "--tests", "reordering", "--ports", 2, "--profile"]
    words += [once(reordering={"max_depth_frames": 8})]
    [warning] = rocemu.json(*words)["warnings"]
    assert "max_depth_frames has no effect without --rx-reordering" in warning
    assert rocemu.json(*words, "--rx-reordering")["warnings"] == []


def test_an_incast_counts_a_loss_that_is_repaired_after_its_end(rocemu):
    """The loss begins as the incast ends, and strikes the frames that are still queued."""
    testbed = fabric(faults=fault("loss", port="port1", loss=0.05, at_ns=1.05e6))
    profile = once(incast={"duration_us": 1000, "min_percent": 0})
    test = run_one(rocemu, "incast", testbed, "--ports", 3, profile=profile, status=1)
    assert "loses frames" in test["message"]


def test_trimming_fills_the_same_buffer_at_100g(rocemu):
    test = run_one(rocemu, "trimming", COMPLETE, "--ports", 3, "--speed", 100)
    assert test["verdict"] == "pass"
