"""MRC with NSCC against the results of the Ultra Ethernet Consortium's simulator."""

import json
import statistics

import pytest

from harness import SHARED, needs_shared, total
from uet_cases import CASES, run, time_over_line_time


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_last_flow_ends_when_it_does_in_uet_htsim(rocemu, case):
    # With one EV, the time is that of the most flows on one link, so seeds give 2, 3 or 4 times.
    seeds = range(1, 12 if case.mrc.get("evs") == 1 else 4)
    times = [time_over_line_time(case, run(rocemu, case, seed)) for seed in seeds]
    least, most = case.reference
    tolerance = 0.05 if case.senders else 0.10
    assert least * (1 - tolerance) <= statistics.median(times) <= most * (1 + tolerance)


@pytest.mark.parametrize(
    ("name", "resent"),
    [("8:1, trimming", 1008), ("24:1, trimming", 3606), ("8:1, inferred loss", 596)],
)
def test_an_incast_repeats_as_many_frames_as_it_does_there(rocemu, name, resent):
    [case] = [case for case in CASES if case.name == name]
    ports = run(rocemu, case, 1)["ports"]
    assert total(ports, "frames_retx") == pytest.approx(resent, rel=0.1)


@needs_shared
def test_the_figures_are_those_of_the_reference():
    reference = json.loads((SHARED / "reference/uet-reference.json").read_text())
    listed = {
        (case["bottleneck_wire_us"], *case["last_us_range"])
        for case in reference["cases"]
        if "RCCC" not in case["name"] and "mixed" not in case["name"]
    }
    assert {(case.line_us, *case.last_us) for case in CASES} == listed
