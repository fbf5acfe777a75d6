"""--dut-command and --link-command, and the example of both for SONiC."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import RING, ROOT, fabric, needs_root
from qualifying import figures, once
from wall import Namespace, bed

SONIC = ROOT / "contrib/sonic-dut"
LOSSLESS = ["qualify", "--tests", "lossless", "--ports", 3, "--profile", once()]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def with_readings(rocemu, before, after, *words, **options):
    for name, reading in {"before": before, "after": after}.items():
        (rocemu.directory / name).write_text(json.dumps(reading))
    program = script(rocemu.directory / "my dut", 'cat "$ROCEMU_PHASE"')
    return rocemu.json(*LOSSLESS, "--dut-command", program, *words, **options)


def test_the_built_in_switch_counts_what_the_tester_does(rocemu):
    words = ["--tests", "lossless,incast,collectives", "--testbed", fabric(loss=1e-3)]
    profile = once(incast={"duration_us": 2000}, collectives={"size_bytes": 1 << 24})
    report = rocemu.json("qualify", *words, "--ports", 3, "--profile", profile, status=1)
    assert "built-in" in report["device"]["identity"]["model"]
    for test in report["tests"]:
        drops, *others = test["counters"]
        assert drops["switch"] == drops["tester"] > 0
        assert all(row["agrees"] for row in others)


def test_counters_are_set_side_by_side_and_disagreement_is_flagged(rocemu):
    [alone] = rocemu.json(*LOSSLESS)["tests"]
    pauses = figures(alone, "2:1")["pause_frames"]
    device = {"identity": {"model": "X1", "ports": 32}, "configuration": {"mtu": 9100}}
    before = {"drops": 5, "pause_frames_tx": 100, "ecn_marks": 9, "crc": 1, "gone": 0}
    after = {"drops": 12, "pause_frames_tx": 100 + pauses, "ecn_marks": 2, "crc": "4"}
    report = with_readings(rocemu, device | {"counters": before}, device | {"counters": after})
    [test] = report["tests"]

    assert (report["status"], report["device"]) == ("success", device)
    assert test["counters"] == [
        {"counter": "drops", "switch": 7, "tester": 0, "agrees": False},
        {"counter": "pause_frames_tx", "switch": pauses, "tester": pauses, "agrees": True},
        {"counter": "crc", "switch": 3},
    ]
    drops, marks, gone = test["remarks"]
    assert drops.startswith("drops disagree: the switch counts 7 and the tester 0")
    assert marks.startswith("ecn_marks fell from 9 to 2")
    assert gone == "the counter gone was not given both before and after the test"
    assert len(report["warnings"]) == 3


def test_a_configuration_that_changes_is_flagged(rocemu):
    report = with_readings(rocemu, {"configuration": {"mtu": 1}}, {"configuration": {"mtu": 2}})
    assert report["device"] == {"configuration": {"mtu": 1}}
    assert "after the test, the switch's identity" in report["tests"][0]["remarks"][0]


def test_the_program_runs_around_each_test_without_a_shell(rocemu, tmp_path):
    script(
        tmp_path / "dut",
        'echo "$ROCEMU_TEST $ROCEMU_PHASE $# $1" >> log; printf "\\357\\273\\277{}\\r\\n"',
    )
    words = ["--tests", "latency,isolation", "--ports", 2, "--profile", once()]
    report = rocemu.json("qualify", *words, "--dut-command", "./dut '$HOME; a' > b")
    assert (tmp_path / "log").read_text().splitlines() == [
        f"{test} {phase} 3 $HOME; a"
        for test in ("latency", "isolation")
        for phase in ("before", "after")
    ]
    assert report["warnings"] == []
    assert "HOME" not in json.dumps(report)


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("echo first >&2; echo no route >&2; exit 3", "exited with status 3: no route"),
        ("kill -9 $$", "was ended by signal 9"),
        ("yes", "printed more than 8M"),
        ("echo Password:", "printed output that rocemu cannot use: line 1"),
        ("true", "printed output that rocemu cannot use"),
        ("""echo '{"counter": {}}'""", "counters"),
        ("""echo '{"counters": {"drops": -1}}'""", "output.counters.drops: must be a whole"),
        ("""echo '{"identity": {"a": []}}'""", "output.identity.a: must be a text or a number"),
        (f"""echo '{{"identity": {{"{"k" * 101}": 1}}}}'""", "name has more than 100 characters"),
        ("test $ROCEMU_PHASE = before && echo {}", "after the test, --dut-command exited"),
    ],
)
def test_a_program_that_fails_is_reported_and_loses_no_result(rocemu, tmp_path, text, remark):
    words = ["--tests", "latency", "--ports", 2, "--profile", once()]
    report = rocemu.json("qualify", *words, "--dut-command", script(tmp_path / "dut", text))
    [test] = report["tests"]
    assert (test["verdict"], len(test["figures"])) == ("pass", 10)
    assert remark in test["remarks"][0]
    assert remark in report["warnings"][0]


def test_a_program_that_hangs_is_ended_with_its_children(rocemu, tmp_path):
    program = script(tmp_path / "dut", "sleep 600 & echo $! > child; wait")
    report = rocemu.json(*LOSSLESS, "--dut-command", program, "--command-timeout", "1s")
    [test] = report["tests"]
    assert test["verdict"] == "pass"
    assert test["remarks"] == [
        "before the test, --dut-command did not end within 1s (--command-timeout)"
    ]
    stat = Path("/proc", (tmp_path / "child").read_text().strip(), "stat")
    assert not stat.exists() or stat.read_text().split()[2] in "ZX"


def test_a_process_that_the_program_leaves_behind_is_not_waited_for(rocemu, tmp_path):
    program = script(tmp_path / "dut", "sleep 600 & echo $! >> children; echo {}")
    try:
        assert rocemu.json(*LOSSLESS, "--dut-command", program)["warnings"] == []
    finally:
        for pid in (tmp_path / "children").read_text().split():
            os.kill(int(pid), 9)


@pytest.mark.threaded
@pytest.mark.parametrize(
    ("text", "message"),
    [("true", "the link may have carried none"), ("test $1 = up", "could not be set down")],
)
def test_the_link_always_comes_back(rocemu, tmp_path, monkeypatch, text, message):
    suppressions = f"suppressions='{ROOT / 'test/system/glib.tsan-suppressions'}'"
    monkeypatch.setenv("TSAN_OPTIONS", f"{os.environ.get('TSAN_OPTIONS', '')}:{suppressions}")
    program = script(tmp_path / "link", f"echo $1 >> log; {text}")
    profile = once(failover={"flows": 2, "resolution_us": 2000}) | {"settle_us": 500_000}
    words = ["--tests", "failover", "--testbed", RING, "--speed", 1, "--profile", profile]
    [test] = rocemu.json("qualify", *words, "--link-command", program, status=3)["tests"]
    assert (tmp_path / "log").read_text().split() == ["down", "up"]
    # On a busy machine, a doubt of the tester may come first.
    assert message in test["message"] or "give it more cores" in test["message"]
    assert test["command"].endswith("--link-command PROGRAM")


@needs_root
def test_an_outage_is_measured_on_devices(rocemu, tmp_path):
    """Two kernel bridges. Their trunk returns after 0.3 s, as another route would."""
    outage = "ip link set x1 down; sleep 0.3; ip link set x1 up"
    program = script(tmp_path / "link", f"test $1 = up || {{ {outage}; }}")
    failover = {"flows": 2, "resolution_us": 5000, "max_outage_ms": 250}
    words = ["--tests", "failover", "--testbed", bed("af_packet:t1", "af_packet:t2"), "--speed", 1]
    words += ["--profile", once(failover=failover) | {"settle_us": 500_000}, "--json"]
    with Namespace() as tester:
        tester.cable("x1", tester, "x2")
        for i in (1, 2):
            tester.cable(f"t{i}", tester, f"s{i}")
            tester.shell(f"ip link add b{i} up type bridge mcast_snooping 0")
            tester.shell(f"ip link set s{i} master b{i}; ip link set x{i} master b{i}")
        line = [*tester.prefix, *rocemu.command("qualify", *words, "--link-command", program)]
        [test] = json.loads(subprocess.run(line, capture_output=True, timeout=120).stdout)["tests"]

    down = figures(test, "link down")
    assert down["affected_flows"] == 4
    # On a busy machine, a doubt of the tester may come first.
    assert test["verdict"] == "inconclusive" or (test["verdict"], down["outage_ms"] > 250) == (
        "fail",
        True,
    )


def sonic(login, *words):
    return [sys.executable, str(SONIC / "sonic_dut.py"), "--login", str(login), "--wait=0", *words]


def test_sonic_example_reads_only_the_given_ports_and_no_secrets():
    line = sonic(SONIC / "sample/login.sh", "report", "Ethernet0", "Ethernet8")
    reading = json.loads(subprocess.check_output(line))
    assert reading["identity"] == {
        "hostname": "leaf1",
        "model": "Example-32x400G",
        "platform": "x86_64-example_32x400-r0",
        "asic": "example",
        "serial": "EX0000000001",
        "version": "SONiC.202505.1-0123abcde",
    }
    # The counts of Ethernet8 are ten times those of Ethernet0, and no port has rx_errors.
    assert reading["counters"] == {
        "drops": 11 * (1 + 2),
        "pause_frames_tx": 11 * (4 + 1),
        "pause_frames_rx": 11 * 6,
        "ecn_marks": 11 * 7,
        "watchdog_storms": 0,
    }
    assert {"BUFFER_PG|Ethernet8|3", "PFC_WD|GLOBAL", "WRED_PROFILE|LOSSLESS"} < {
        *reading["configuration"]
    }
    assert not [key for key in reading["configuration"] if "Ethernet80" in key or "TAC" in key]


def test_sonic_example_gives_cable_lengths_and_802_3x_pauses_but_no_unknown_serial(tmp_path):
    sample = shutil.copytree(SONIC / "sample", tmp_path / "sample")
    for name, old, new in [
        ("version.txt", "EX0000000001", "N/A"),
        ("counters_db.json", "PFC_4_TX", "PAUSE_TX"),
        ("config_db.json", "TACPLUS|global", "CABLE_LENGTH|lab"),
    ]:
        (sample / name).write_text((sample / name).read_text().replace(old, new))
    reading = json.loads(subprocess.check_output(sonic(sample / "login.sh", "report", "Ethernet0")))
    assert "serial" not in reading["identity"]
    assert reading["counters"]["pause_frames_tx"] == 4 + 1
    assert "CABLE_LENGTH|lab" in reading["configuration"]


def test_sonic_example_serves_a_qualification(rocemu, tmp_path):
    sample = shutil.copytree(SONIC / "sample", tmp_path / "sample")
    more_drops = """sed -i 's/IN_DISCARDS": "1"/IN_DISCARDS": "41"/' sample/counters_db.json"""
    login = f'test $ROCEMU_PHASE = before || {more_drops}; {sample}/login.sh "$1"'
    line = sonic(script(tmp_path / "login", login), "report", "Ethernet0")
    report = rocemu.json(*LOSSLESS, "--dut-command", shlex.join(line))
    assert report["device"]["identity"]["hostname"] == "leaf1"
    drops = {"counter": "drops", "switch": 40, "tester": 0, "agrees": False}
    assert drops in report["tests"][0]["counters"]

    report = rocemu.json(*LOSSLESS, "--dut-command", shlex.join([*line, "Ethernet9"]))
    assert report["warnings"][0].endswith("status 1: COUNTERS_DB has no port Ethernet9")


@pytest.mark.parametrize(("state", "verb"), [("down", "shutdown"), ("up", "startup")])
def test_sonic_example_sets_a_link_and_waits_for_it(tmp_path, state, verb):
    login = script(
        tmp_path / "login", f'echo "$1" >> log; test $(wc -l < log) -lt 3 || echo {state}'
    )
    subprocess.run(sonic(login, "link", "Ethernet0;x", state), cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text().splitlines() == [
        f"sudo config interface {verb} 'Ethernet0;x'",
        *["sonic-db-cli APPL_DB hget 'PORT_TABLE:Ethernet0;x' oper_status"] * 2,
    ]


@pytest.mark.parametrize(
    ("login", "complaint"),
    [
        ("ssh 'open", "--login: No closing quotation"),
        ("", "--login: the command is empty"),
        ("sh -c 'echo []'", "does not give a type and a value for each key"),
    ],
)
def test_sonic_example_names_a_bad_login_or_dump(login, complaint):
    line = sonic(login, "report", "Ethernet0")
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode
    assert complaint in done.stderr
