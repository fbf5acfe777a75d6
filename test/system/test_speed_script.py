"""The bookkeeping of scripts/speed, on made-up runs. Nothing is timed here."""

import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import pytest

from harness import ROOT

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def speed(monkeypatch):
    module = ModuleType("speed")
    module.__file__ = str(ROOT / "scripts/speed")
    monkeypatch.setitem(sys.modules, "speed", module)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    SourceFileLoader("speed", module.__file__).exec_module(module)
    return module


# A build is named by a number, N. Its small runs take 1 s and 1 MiB, and all others N of each.
@pytest.mark.parametrize(
    ("names", "figure"),
    [
        (["virtual-fat-tree", "virtual-threads"], lambda n: [6 / n, n]),
        (["scale-ports", "scale-ports-memory"], lambda n: [n, n]),
        (["train", "train-memory"], lambda n: [6 / n, n]),
        (["flows", "flows-memory"], lambda n: [6 / n, n]),
        (["sample", "sample-time", "sample-memory"], lambda n: [6 / n, n, n]),
    ],
)
def test_cases_that_share_a_run_read_that_of_their_own_build(speed, names, figure):
    def made_up_run(*words, tables=""):
        is_small = "--threads 2" in words[0] or words[-1] == {"ports": 1}
        cost = 1 if is_small else int(speed.BINARY.get().name)
        output = {"tables": {"ports": [{"roce_v2_data_frames_rx": 6e6}]}}
        return speed.Run(output, cost, cost, cost * speed.MIB)

    speed.rocemu = made_up_run
    speed.SCALED["ports"] = (lambda count: {"ports": count}, 1)
    cases = [case for case in speed.make_cases(Path("sample.json")) if case.name in names]
    samples = speed.measure(cases, 2, [Path("2"), Path("3")])
    for build, own in zip((2, 3), samples, strict=True):
        assert [set(own[name]) for name in names] == [{value} for value in figure(build)]
