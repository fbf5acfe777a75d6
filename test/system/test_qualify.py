"""`rocemu qualify` on the built-in switch: healthy, and with each fault that it should find."""

import json
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from browser import open_page
from harness import RING, ROOT, fabric
from qualifying import figures, once, run_one
from wall import soft_switch

TESTS = "throughput latency burst lossless isolation ecn incast dcqcn balance collectives".split()
FAT_TREE = {"kind": "fat_tree", "k": 4}


def test_healthy_switch_passes_with_the_figures_of_arithmetic(rocemu):
    report = rocemu.json("qualify", "--profile", once(), timeout=500)
    tests = {test["name"]: test for test in report["tests"]}

    assert (report["status"], report["clock"]) == ("success", "virtual")
    assert {name: test["verdict"] for name, test in tests.items()} == dict.fromkeys(TESTS, "pass")
    assert figures(tests["throughput"], "4158 B") == {
        "slowest_port_percent": pytest.approx(100, abs=0.01),
        "sent_frames": pytest.approx(8 * 1000 / (4178 * 20e-6), abs=8),
        "lost_frames": 0,
    }
    # Two links of 500 ns, and one more sending of the frame at 20 ps a byte.
    assert figures(tests["latency"], "idle")["p99_us"] == pytest.approx(1 + 4178 * 20e-6, abs=0.002)
    # From 500 us until the storm's last pause runs out. One is sent every sixteenth of a pause.
    pause_us = 65535 * 512 / 400e3
    held_us = figures(tests["isolation"], "paused")["held_us"]
    assert held_us == pytest.approx(3000 - 500 + pause_us, abs=pause_us / 16)
    assert [row["case"] for row in tests["lossless"]["figures"][::4]] == ["2:1", "4:1", "7:1"]


def test_burst_finds_the_share_of_the_buffer(rocemu):
    # Under a dynamic threshold one queue takes alpha / (1 + alpha) of the buffer.
    testbed = fabric(buffer_bytes=30_000_000, queue_alpha=2, pfc=False)
    test = run_one(rocemu, "burst", testbed, "--ports", 5)
    for case in ("2:1", "4:1"):
        assert figures(test, case)["absorbed_bytes"] == pytest.approx(20_000_000, rel=0.01)


LOSSY_LINK = [{"at_ns": 0, "port": "port3", "action": "loss", "loss": 0.002}]


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("lossless", {"pfc": {"headroom_bytes": 10_000}}, "too little PFC headroom"),
        ("lossless", {"pfc": {"priorities": [4]}}, "PFC is on the wrong priority (4)"),
        ("lossless", {"pfc": False}, "PFC is off"),
        ("lossless", {"loss": 0.001}, "a lossy link"),
        ("isolation", {"pfc": {"priorities": [4]}}, "does not honour PFC"),
        ("burst", {"pfc": {"priorities": [0, 3]}}, "which should be lossy"),
        ("burst", {"buffer_bytes": 4_000_000}, "share of the buffer is too small"),
        ("ecn", {"ecn": False}, "ECN is off on priority 3"),
        ("ecn", {"ecn": {"kmax_bytes": 30_000_000}}, "Kmax lies above the PFC threshold"),
        ("dcqcn", {"ecn": False}, "ECN is off"),
        ("throughput", {"faults": LOSSY_LINK}, "suspect the link of port 3"),
        ("incast", {"loss": 0.001}, "had to be sent again"),
        ("latency", {"link_delay_ns": 6000}, "the 99th percentile is 12.08 us"),
        ("collectives", {"loss": 1}, "did not finish"),
    ],
)
def test_fault_fails_its_test_and_is_named(rocemu, name, settings, cause):
    test = run_one(rocemu, name, fabric(**settings), "--ports", 4, status=1)
    assert test["verdict"] == "fail"
    assert cause in test["message"]


def test_polarised_hashing_fails_where_good_hashing_passes(rocemu):
    good = run_one(rocemu, "balance", fabric(topology=FAT_TREE), "--ports", 16)
    assert figures(good, "1024 flows")["delivered_percent"] > 99

    testbed = fabric(topology=FAT_TREE, hash="polarised")
    bad = run_one(rocemu, "balance", testbed, "--ports", 16, status=1)
    assert "hashing is polarised" in bad["message"]
    # Half the core's links carry all of a 70% load.
    assert figures(bad, "1024 flows")["delivered_percent"] == pytest.approx(100 * 50 / 70, abs=2)


@pytest.mark.parametrize(
    "curve",
    [
        {"kmin_bytes": 200_000, "kmax_bytes": 3_000_000, "pmax": 0.05},
        {"kmin_bytes": 400_000, "kmax_bytes": 1_600_000, "pmax": 0.2},
        {"kmin_bytes": 2_000_000, "kmax_bytes": 5_000_000, "pmax": 0.8},
    ],
)
def test_marking_curve_is_estimated_within_15_percent(rocemu, curve):
    test = run_one(rocemu, "ecn", fabric(ecn=curve), "--ports", 3, profile={"repetitions": 3})
    assert figures(test, "curve") == pytest.approx(curve, rel=0.15)
    for row in test["figures"]:
        assert row["runs"] == 3
        assert row["min"] <= row["mean"] <= row["max"]
        assert row["deviation"] <= row["max"] - row["min"]


def test_marking_curve_is_held_to_the_profile(rocemu):
    profile = once(ecn={"frames": 50_000, "kmax_bytes": 1_000_000})
    test = run_one(rocemu, "ecn", fabric(), "--ports", 3, profile=profile, status=1)
    assert "more than 15% from the profile's 1000000" in test["message"]


def test_another_lossless_priority_routed_and_at_100g(rocemu):
    report = rocemu.json(
        *("qualify", "--tests", "lossless,isolation,incast,collectives", "--ports", 3),
        *("--speed", 100, "--routed", "--mtu", 1024, "--vlan", 5),
        *("--testbed", fabric(pfc={"priorities": [5]})),
        *("--profile", once(collectives={"size_bytes": 1 << 24}) | {"lossless_dscp": 40}),
    )
    assert [test["verdict"] for test in report["tests"]] == ["pass"] * 4
    assert "priority 5" in report["tests"][0]["message"]


def test_one_seed_gives_one_report(rocemu):
    words = ("qualify", "--tests", "lossless,incast", "--ports", 3, "--profile", once())
    assert rocemu(*words).stdout == rocemu(*words).stdout


def test_a_test_that_proves_nothing_is_inconclusive(rocemu, tmp_path):
    profile = once(lossless={"duration_us": 20})
    test = run_one(rocemu, "lossless", fabric(), "--junit", "j.xml", profile=profile, status=3)
    assert test["verdict"] == "inconclusive"
    assert ElementTree.parse(tmp_path / "j.xml").find(".//skipped") is not None


def test_a_loss_is_not_hidden_by_a_smaller_incast_that_proved_nothing(rocemu):
    # Each of n senders queues (n - 1) / n of its 10 MB, and is paused at 64 MiB / (8 + n).
    testbed = fabric(pfc={"headroom_bytes": 10_000})
    test = run_one(
        rocemu, "lossless", testbed, profile=once(lossless={"duration_us": 200}), status=1
    )
    assert figures(test, "2:1")["pause_frames"] == 0
    assert "too little PFC headroom" in test["message"]


def test_text_junit_and_html_agree(rocemu, tmp_path):
    words = ["qualify", "--tests", "latency,ecn", "--ports", 3, "--testbed", fabric(ecn=False)]
    words += ["--profile", once(), "--junit", "j.xml", "--html", "q.html"]
    text = rocemu(*words, status=1).stdout
    suite = ElementTree.parse(tmp_path / "j.xml").find("testsuite")
    message = suite.find("testcase[@name='ecn']/failure").get("message")

    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "PASS latency" in text
    assert f"FAIL ecn: {message}" in text
    assert "1 pass, 1 fail, 0 inconclusive" in text
    page = open_page(tmp_path / "q.html")
    assert message in page["text"]
    [chart] = page["charts"]
    assert chart["series"] == ["idle", "loaded"]
    assert chart["coloured"] > 100

    assert "j.xml" in rocemu(*words, status=2).stderr
    rocemu(*words, "--overwrite", status=1)


def test_interrupt_keeps_the_finished_tests(rocemu, tmp_path):
    profile = once(latency={"duration_us": 100}, lossless={"duration_us": 60e6})
    line = rocemu.command("qualify", "--tests", "latency,lossless", "--profile", profile)
    line += ["--junit", str(tmp_path / "j.xml")]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("PASS latency")
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    cases = ElementTree.parse(tmp_path / "j.xml").findall(".//testcase")
    assert [case.get("name") for case in cases] == ["latency", "run"]
    assert "interrupted" in cases[1].find("error").get("message")


def test_warnings_are_given_once(rocemu):
    report = rocemu.json("qualify", "--tests", "latency", "--ports", 2, "--mtu", 1000)
    assert report["warnings"]
    assert len(set(report["warnings"])) == len(report["warnings"])
    assert all("1000" in warning for warning in report["warnings"])


def test_list(rocemu):
    assert [line.split()[0] for line in rocemu("qualify", "--list").stdout.splitlines()] == TESTS


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--tests", "latncy"), "latency"),
        (("--tests", ""), '--tests: "" is not'),
        (("--ports", 1), '--ports: "1" is not a whole number from 2'),
        (("--ports", 2), "the burst test needs 3 ports"),
        (("--speed", 3), "--speed"),
        (("--cc", "nosuch"), "nosuch"),
        (("--profile", {"tests": {"ecn": {"frams": 1}}}), "profile.tests.ecn"),
        (("--profile", {"tests": {"enc": {}}}), "enc"),
        (("--profile", {"tests": []}), "profile.tests: must be an object"),
        (("--profile", once(dcqcn={"dcqcn_settings": {"alpha": 1}})), "dcqcn.dcqcn_settings"),
        (("--profile", {"repetitions": 0}), "profile.repetitions"),
        (("--profile", {"lossy_dscp": 25}), "both priority 3"),
        (("--profile", once(burst={"excess_us": 50})), "must be above min_absorbed_us"),
        (("--profile", once(collectives={"algorithms": ["ring"]})), "collectives.algorithms"),
    ],
)
def test_bad_input_is_refused_before_any_test(rocemu, words, complaint):
    done = rocemu("qualify", *words, "--json", status=2)
    assert complaint in done.stderr
    assert json.loads(done.stdout)["status"] == "invalid"


@pytest.mark.parametrize(
    "words", [("--junit", "absent/j.xml"), ("--html", "."), ("--junit", "r", "--html", "r")]
)
def test_a_report_that_cannot_be_written_is_refused_before_any_test(rocemu, words):
    assert not rocemu("qualify", "--tests", "latency", *words, status=2).stdout


def test_runs_on_the_wall_clock_against_rocemu_switch(rocemu):
    """A busy machine may make any verdict inconclusive, but PFC must hold all the same."""
    profile = json.loads((ROOT / "conf/qualify-software.json").read_text()) | {"repetitions": 1}
    chosen = ["throughput", "lossless", "incast", "collectives"]
    with soft_switch(rocemu, 3, 1) as (switch, testbed):
        words = ("--testbed", testbed, "--speed", 1, "--profile", profile, "--json")
        line = rocemu.command("qualify", "--tests", ",".join(chosen), *words)
        done = subprocess.run(line, capture_output=True, text=True, timeout=300, check=False)
        assert switch.interrupt()["tables"].get("drops", []) == []

    report = json.loads(done.stdout)
    tests = {test["name"]: test for test in report["tests"]}
    assert (report["clock"], report["errors"], list(tests)) == ("wall", [], chosen)
    assert done.returncode == {"success": 0, "failure": 1, "inconclusive": 3}[report["status"]]
    assert figures(tests["lossless"], "2:1")["lost_frames"] == 0
    assert figures(tests["incast"], "2:1")["retransmitted_frames"] == 0
    assert figures(tests["collectives"], "alltoall")["ideal_percent"] > 0


def test_a_generator_that_falls_behind_is_inconclusive(rocemu):
    # No core sends the 1.2 billion frames a second that two ports of 400G would take.
    profile = once(throughput={"small_frame_bytes": 64, "duration_us": 50_000})
    test = run_one(rocemu, "throughput", RING, profile=profile | {"settle_us": 200_000}, status=3)
    assert test["verdict"] == "inconclusive"
    assert "generator could not hold the rate" in test["message"]


@pytest.mark.parametrize(
    ("name", "settings", "key"),
    [
        ("throughput", {"duration_us": 10}, "duration_us"),
        ("balance", {}, "duration_us"),
        ("victim", {"duration_us": 1000, "load_percent": 1}, "duration_us"),
        ("incast", {"duration_us": 128}, "duration_us"),
        ("dcqcn", {"alone_us": 100, "together_us": 1000}, "together_us"),
    ],
)
def test_too_few_frames_are_not_held_against_a_healthy_switch(rocemu, name, settings, key):
    # At 1 Gb/s a frame takes 33 us.
    words = ("--ports", 4, "--speed", 1)
    test = run_one(rocemu, name, fabric(), *words, profile=once(**{name: settings}), status=3)
    assert test["message"].endswith(f"raise {name}.{key} in the profile")


def test_few_frames_still_show_that_ecn_is_off(rocemu):
    profile = once(dcqcn={"flows": 1, "alone_us": 100, "together_us": 1200})
    words = ("--ports", 4, "--speed", 1)
    test = run_one(rocemu, "dcqcn", fabric(ecn=False), *words, profile=profile, status=1)
    assert "the senders got no CNP" in test["message"]


@pytest.mark.parametrize(("size", "warnings"), [(1024.0, 0), (512, 0), (9000, 1)])
def test_a_frame_size_that_cannot_be_sent_draws_a_warning(rocemu, size, warnings):
    profile = once(throughput={"duration_us": 10, "small_frame_bytes": size})
    words = ("--tests", "throughput", "--ports", 2, "--mtu", 512, "--profile", profile)
    found = rocemu.json("qualify", *words)["warnings"]
    assert [f"small_frame_bytes is {size}" in text for text in found] == [True] * warnings
