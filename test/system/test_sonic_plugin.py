"""contrib/sonic: the plug-in by itself, and under sonic-mgmt's tests if there is a checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, fabric
from otg_client import serving

CONTRIB = ROOT / "contrib/sonic"
TESTBED = CONTRIB / "testbed.json"
HERE = Path(__file__).parent
CHECKS = HERE / "sonic_lab/lab_checks.py"

SONIC_MGMT = os.environ.get("ROCEMU_SONIC_MGMT")
needs_checkout = pytest.mark.skipif(
    not SONIC_MGMT, reason="ROCEMU_SONIC_MGMT does not name a checkout of sonic-mgmt"
)


def run_pytest(directory, *words, python=sys.executable, paths=(HERE,)):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (CONTRIB, *paths)))}
    line = [python, "-m", "pytest", "-p", "rocemu_sonic", "-p", "no:cacheprovider", "-q", *words]
    done = subprocess.run(
        line, cwd=directory, env=environment, capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout + done.stderr


def test_on_the_built_in_switch(rocemu):
    with serving(rocemu, "--testbed", TESTBED) as server:
        options = f"--rocemu=http://{server.http}", "--rocemu-switch"
        status, output = run_pytest(rocemu.directory, CHECKS, *options)
    assert status == 0, output
    assert "skipped" not in output


def test_as_only_the_tester(rocemu):
    with serving(rocemu, "--testbed", TESTBED) as server:
        options = f"--rocemu=http://{server.http}", "-k", "test_tester_sleeps or test_the_lab"
        _, output = run_pytest(rocemu.directory, CHECKS, *options)
    assert "1 passed" in output
    assert "fixture 'duthosts' not found" in output


@pytest.mark.parametrize(
    ("testbed", "options", "cause"),
    [
        (fabric(), ["--rocemu-switch"], "the tests read: buffer_bytes, kmax_bytes, kmin_bytes"),
        (fabric(topology={"kind": "cable"}), ["--rocemu-switch"], "needs the built-in switch"),
        (fabric(), ["--rocemu-speed=25"], "--rocemu-speed: needs --rocemu-switch"),
    ],
)
def test_a_wrong_set_up_is_refused(rocemu, testbed, options, cause):
    with serving(rocemu, "--testbed", testbed) as server:
        status, output = run_pytest(rocemu.directory, f"--rocemu=http://{server.http}", *options)
    assert status == pytest.ExitCode.USAGE_ERROR
    assert cause in output


def test_the_grpc_port_is_refused(rocemu):
    with serving(rocemu) as server:
        status, output = run_pytest(rocemu.directory, f"--rocemu=http://{server.grpc}")
    assert status == pytest.ExitCode.USAGE_ERROR
    assert "not its gRPC port" in output


LOSSLESS = "pfc/test_pfc_pause_lossless_with_snappi.py::test_pfc_pause_single_lossless_prio"
GLOBAL_PAUSE = "pfc/test_global_pause_with_snappi.py"
WATCHDOG = "pfcwd/test_pfcwd_basic_with_snappi.py::test_pfcwd_basic_single_lossless_prio"
ECN = "ecn/test_dequeue_ecn_with_snappi.py"
ROCE = "rocev2/test_rocev2_pfc_congestion_ai.py"
NEVER_REACHED = {"kmin_bytes": 10**7, "kmax_bytes": 10**7}


def run_sonic_mgmt(rocemu, test, testbed):
    checkout = Path(SONIC_MGMT).absolute()
    with serving(rocemu, "--testbed", testbed) as server:
        return run_pytest(
            checkout / "tests",
            f"snappi_tests/{test}",
            f"--rocemu=http://{server.http}",
            "--rocemu-switch",
            "--exitfirst",
            "--show-capture=no",
            "--tb=line",
            python=os.environ.get("ROCEMU_SONIC_PYTHON", sys.executable),
            paths=(checkout, checkout / "tests"),
        )


@needs_checkout
@pytest.mark.parametrize("test", [LOSSLESS, GLOBAL_PAUSE, WATCHDOG, ECN, ROCE])
def test_sonic_mgmt_passes(rocemu, test):
    status, output = run_sonic_mgmt(rocemu, test, TESTBED)
    assert status == 0, output
    assert not re.search(r"\d skipped", output)


@needs_checkout
@pytest.mark.parametrize(
    ("test", "feature", "wrong", "finding"),
    [
        (LOSSLESS, "pfc", {"priorities": [4]}, "Test Flow Prio 3 should be paused"),
        (LOSSLESS, "pfc", {"headroom_bytes": 0}, "Total TX dropped packets"),
        (WATCHDOG, "pfc", {"priorities": [2]}, "Loss rate of Data Flow 1"),
        (ECN, "ecn", {"ports": [NEVER_REACHED]}, "The first packet should be marked"),
        (ECN, "ecn", {"priorities": []}, "Failed to configure WRED/ECN"),
    ],
)
def test_sonic_mgmt_finds_a_wrong_setting(rocemu, test, feature, wrong, finding):
    """None for global pauses: that test's pauses last 0 quanta, so obeying them changes nothing."""
    testbed = json.loads(TESTBED.read_text())
    testbed["fabric"][feature] |= wrong
    status, output = run_sonic_mgmt(rocemu, test, testbed)
    assert status == pytest.ExitCode.TESTS_FAILED
    assert finding in output
