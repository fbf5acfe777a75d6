"""`qualify` says how rare a loss its trials could have missed."""

import re

import pytest

from harness import fabric

CLAIM = (
    r"none of (\d+) frames was lost, which rules out a loss rate above (\S+) with 95% confidence"
)


def test_a_pass_gives_the_frames_of_all_repetitions_and_the_rate_that_they_rule_out(rocemu):
    profile = {"repetitions": 3, "tests": {"throughput": {"duration_us": 20}}}
    words = ["--tests", "throughput", "--ports", 2, "--profile", profile]
    [test] = rocemu.json("qualify", *words, "--testbed", fabric(loss=1e-7))["tests"]
    frames, bound = map(float, re.search(CLAIM, test["message"]).groups())
    # Each port sends for 20 us, and a frame takes 4,178 bytes of the line at 20 ps each.
    assert frames == pytest.approx(3 * 2 * 20e6 / (4178 * 20), abs=3 * 2)
    assert (1 - bound) ** frames == pytest.approx(0.05, rel=0.01)


@pytest.mark.parametrize("name", ["lossless", "isolation", "incast"])
def test_every_claim_of_no_loss_has_its_bound(rocemu, name):
    words = ["--tests", name, "--ports", 3, "--profile", {"repetitions": 1}]
    [test] = rocemu.json("qualify", *words)["tests"]
    frames, bound = map(float, re.search(CLAIM, test["message"]).groups())
    assert [row["mean"] for row in test["figures"] if row["figure"] == "sent_frames"] == [frames]
    assert (1 - bound) ** frames == pytest.approx(0.05, rel=0.02)
