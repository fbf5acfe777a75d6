"""The report that a lab signs, and the comparison with a baseline."""

import json
import re
import shlex

import pytest

from browser import open_page, print_page
from harness import fabric
from qualifying import once

HOSTILE = "</script><img src=x onerror=alert(1)>"
LATENCY = ["qualify", "--tests", "latency", "--ports", 2]


@pytest.fixture
def report(rocemu, tmp_path):
    reading = {"identity": {"model": HOSTILE, "serial": "SN-42"}, "counters": {HOSTILE: 1}}
    (tmp_path / "dut.json").write_text(json.dumps(reading))
    words = ["qualify", "--tests", "throughput,lossless,headroom,trimming", "--ports", 3]
    words += ["--profile", once() | {"loss_rate": 1e-4}, "--dut-command", "cat dut.json"]
    rocemu(*words, "--save", "earlier.json")
    words += ["--set", "fabric={pfc: {headroom_bytes: 10000}}", "--baseline", "earlier.json"]
    return rocemu.json(*words, "--html", "report.html", status=1)


def test_the_first_page_stands_alone_and_each_test_follows(report, tmp_path):
    page = open_page(tmp_path / "report.html")
    first, rest = page["text"].split("Approved by")

    for fact in ("Failed", HOSTILE, "SN-42", "3 ports at 400 Gb/s", report["started"]):
        assert fact in first
    assert "2 of 4 compared tests got worse beyond the noise: lossless, headroom" in first
    assert "throughput\tpass\tslowest_port_percent\t4158 B\t100\t≥ 99.5" in first
    assert re.search(r"loss rate, 95% confidence\t\d+ frames\t< \S+\t≤ 0.0001", first)
    assert re.search(r"lossless\tfail\tlost_frames\t2:1\t\d+\t≤ 0\tworse", first)
    assert "trimming\tskipped" in first
    for test in report["tests"]:
        assert all(test[key] in rest for key in ("message", "method", "command"))
    assert [chart["heading"] for chart in page["charts"]] == [
        test["name"] + test["verdict"] for test in report["tests"]
    ]
    assert "img" not in page["tags"]
    assert not page["overflows"]
    assert not open_page(tmp_path / "report.html", width=500)["overflows"]
    # The first page, a page or less for each test, and the set-up.
    assert 3 <= print_page(tmp_path / "report.html") <= 1 + 4 + 3


def test_the_command_of_a_test_repeats_it(rocemu, tmp_path):
    (tmp_path / "my $profile.json").write_text(json.dumps(once(ecn={"frames": 5000})))
    words = ["--tests", "latency,ecn", "--ports", 3, "--seed", 7, "--profile", "my $profile.json"]
    words += ["--speed", 100, "--vlan", 5, "--routed", "--mtu", 2048, "--cc", "none"]
    first = rocemu.json("qualify", *words, "--set", "fabric.ecn={pmax: 0.5}")["tests"][1]
    assert rocemu.json(*shlex.split(first["command"])[1:])["tests"] == [first]


def changes(rocemu, *words, status=0):
    [test] = rocemu.json(*words, "--baseline", "earlier.json", status=status)["tests"]
    return {(row["case"], row["figure"]): row["change"] for row in test["changes"]}


def test_a_baseline_marks_what_got_worse_and_what_got_better(rocemu):
    rocemu(*LATENCY, "--save", "earlier.json")
    assert changes(rocemu, *LATENCY) == {}
    # 4 ns more on 1,084 are within the profile's noise_percent.
    assert changes(rocemu, *LATENCY, "--testbed", fabric(link_delay_ns=502)) == {}
    slower = [*LATENCY, "--testbed", fabric(link_delay_ns=600)]
    assert list(changes(rocemu, *slower).values()) == ["worse"] * 10
    faster = changes(rocemu, *LATENCY, "--testbed", fabric(link_delay_ns=400))
    assert faster["idle", "p99_us"] == "better"
    failed = changes(rocemu, *LATENCY, "--testbed", fabric(link_delay_ns=6000), status=1)
    assert failed["all", "verdict"] == "worse"
    assert "1 of 1 compared tests got worse" in rocemu(*slower, "--baseline", "earlier.json").stdout


@pytest.mark.parametrize(("deviation", "is_marked"), [(0.02, True), (0.03, False)])
def test_a_change_within_the_scatter_of_the_runs_is_not_marked(rocemu, deviation, is_marked):
    # Three runs have t = 6.965 at 99%, so 0.1 us stands out below a deviation of 0.0249.
    earlier = rocemu.json(*LATENCY)
    row = earlier["tests"][0]["figures"][0]
    row.update(mean=row["mean"] - 0.1, deviation=deviation)
    text = json.dumps(earlier, indent=1).replace("\n", "\r\n")
    (rocemu.directory / "earlier.json").write_text(text, encoding="utf-8-sig")
    assert changes(rocemu, *LATENCY) == ({("idle", "min_us"): "worse"} if is_marked else {})


def test_a_baseline_of_another_set_up_draws_warnings(rocemu):
    rocemu(*LATENCY, "--save", "earlier.json")
    words = ["--tests", "latency,isolation", "--ports", 3, "--speed", 100]
    words += ["--profile", once(latency={"load_percent": 50}), "--baseline", "earlier.json"]
    warnings = "\n".join(rocemu.json("qualify", *words)["warnings"])
    for difference in ("number of ports", "speed_gbps", "settings of latency", "the isolation"):
        assert difference in warnings


def test_a_baseline_warns_of_what_moves_figures_and_not_of_limits(rocemu):
    rocemu(*LATENCY, "--save", "earlier.json")
    words = [*LATENCY, "--baseline", "earlier.json"]
    assert rocemu.json(*words, "--profile", once(latency={"max_p99_us": 20}))["warnings"] == []
    words += ["--routed", "--rx-reordering", "--profile", {"lossy_dscp": 8}]
    warnings = rocemu.json(*words)["warnings"]
    assert [text.split()[3] for text in warnings] == ["routed,", "rx_reordering,", "lossy_dscp,"]


def test_a_baseline_of_other_ports_draws_a_warning_but_a_key_that_it_lacks_does_not(rocemu):
    earlier = rocemu.json(*LATENCY)
    earlier["tester"]["ports"].reverse()
    del earlier["tester"]["rx_reordering"]
    [warning] = rocemu.json(*LATENCY, "--baseline", earlier)["warnings"]
    assert "the locations of its ports" in warning


@pytest.mark.parametrize(
    ("key", "value"), [("deviation", "small"), ("deviation", -1), ("verdict", "PASS")]
)
def test_a_damaged_baseline_is_refused(rocemu, key, value):
    earlier = rocemu.json(*LATENCY)
    [test] = earlier["tests"]
    (test if key in test else test["figures"][0])[key] = value
    assert f".{key}: must be" in rocemu(*LATENCY, "--baseline", earlier, status=2).stderr


def test_a_figure_that_just_misses_its_limit_is_not_rounded_to_it(rocemu, tmp_path):
    [row] = rocemu.json(*LATENCY)["tests"][0]["limits"]
    profile = once(latency={"max_p99_us": row["measured"] - 1e-5})
    rocemu(*LATENCY, "--profile", profile, "--html", "report.html", status=1)
    text = open_page(tmp_path / "report.html")["text"]
    measured, limit = re.search(r"fail\tp99_us\t\w+\t(\S+)\t≤ (\S+)", text).groups()
    assert float(measured) > float(limit)


def test_a_file_that_cannot_be_written_leaves_no_test_unrun(rocemu):
    done = rocemu(*LATENCY, "--save", "/dev/full", "--overwrite", status=1)
    assert "Tests: 1 pass, 0 fail, 0 inconclusive (" in done.stdout


def test_a_baseline_may_quote_its_numbers(rocemu):
    earlier = rocemu.json(*LATENCY)
    earlier["tests"][0]["figures"][0].update(mean="0.5", deviation="0.001", runs="1e30")
    (rocemu.directory / "earlier.json").write_text(json.dumps(earlier | {"format": "1"}))
    assert changes(rocemu, *LATENCY) == {("idle", "min_us"): "worse"}
