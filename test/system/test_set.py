"""--set changes one value, just as editing the file would."""

import contextlib
import json
import sqlite3
from shlex import split

import pytest

from harness import RING, fabric, total

BENCH = split("bench alltoall --ranks 4 -b 256K --timeout 1ms")
SLOW = "layer1[*].speed=speed_100_gbps"
TWO_LEAVES = {"kind": "leaf_spine", "leaves": 2, "spines": 2}


def sets(*changes):
    return [word for change in changes for word in ("--set", change)]


def stored(path, key):
    with contextlib.closing(sqlite3.connect(path)) as database:
        [(value,)] = database.execute("SELECT value FROM run WHERE key = ?", [key])
    return json.loads(value)


def test_a_run_and_its_results_file_are_those_of_the_edited_files(rocemu, tmp_path):
    config, slow = rocemu.config(*BENCH[1:]), rocemu.config(*BENCH[1:], "--speed", 100)
    lossy = fabric(loss=0.02, topology=TWO_LEAVES)
    expected = rocemu.tables("summary,drops", "run", slow, "--testbed", lossy)
    assert expected["drops"]
    changes = sets("fabric.loss=0.5", SLOW, "fabric.loss=0.02")
    testbed = ["--testbed", fabric(topology=TWO_LEAVES)]
    for name, words in {"run.db": ["run", config], "bench.db": BENCH}.items():
        assert rocemu.tables("summary,drops", *words, *testbed, *changes, "--out", name) == expected
        assert stored(tmp_path / name, "config") == slow
        assert stored(tmp_path / name, "testbed") == lossy


@pytest.mark.parametrize(
    ("changes", "written", "expected"),
    [
        (["fabric.balance=spray"], None, {"fabric": {"balance": "spray"}}),
        (["nic.dscp_to_priority.26=5"], None, {"nic": {"dscp_to_priority": {"26": 5}}}),
        ([f"fabric.topology={json.dumps(TWO_LEAVES)}"], None, {"fabric": {"topology": TWO_LEAVES}}),
        (["testbed.fabric.loss=null"], fabric(loss=1), {"fabric": {}, "nic": {}}),
        (["fabric.loss=0"], fabric(loss=7), {"fabric": {"loss": 0}, "nic": {}}),
    ],
)
def test_the_testbed_that_results(rocemu, tmp_path, changes, written, expected):
    rocemu(*BENCH, *sets(*changes), *(["--testbed", written] if written else []), "--out", "a.db")
    assert stored(tmp_path / "a.db", "testbed") == {"format": 1, **expected}


def test_a_path_may_name_an_option(rocemu):
    changes = sets("ranks=3", "b=8K", "ipv6=true", "algorithm=gather")
    flags = split("gather --ranks 3 -b 8K --ipv6 --timeout 1ms")
    assert rocemu.config(*BENCH[1:], *changes) == rocemu.config(*flags)


def test_the_printed_config_has_the_change(rocemu):
    assert rocemu.config("gather", "--set", SLOW) == rocemu.config("gather", "--speed", 100)
    refused = rocemu("bench", "gather", "--print-config", "--set", "layer1[0].sped=1", status=2)
    assert ("sped" in refused.stderr, refused.stdout) == (True, "")


def test_every_point_of_a_sweep_has_the_change(rocemu, tmp_path):
    """Without its `k`, the fat tree that --set begins is not yet a testbed."""
    changes = sets("fabric.topology.kind=fat_tree", SLOW)
    rocemu(*BENCH, *changes, *split("--vary fabric.topology.k=4,6 --vary qps=2 --out s"))
    for k, file in zip((4, 6), sorted((tmp_path / "s").iterdir()), strict=True):
        assert stored(file, "testbed")["fabric"] == {"topology": {"kind": "fat_tree", "k": k}}
        assert stored(file, "config") == rocemu.config(*BENCH[1:], "--speed", 100, "--qps", 2)


@pytest.mark.parametrize("command", ["check", "predict", "topo"])
def test_commands_that_only_read_take_it(rocemu, command):
    config, slow = rocemu.config(*BENCH[1:]), rocemu.config(*BENCH[1:], "--speed", 100)
    changed = rocemu.json(command, config, *sets(SLOW, f"fabric.topology={json.dumps(TWO_LEAVES)}"))
    assert changed == rocemu.json(command, slow, "--testbed", fabric(topology=TWO_LEAVES))
    for change, key in (("fabric.loss=2", "fabric.loss"), ("layer1[0].sped=1", "sped")):
        assert key in rocemu(command, config, "--set", change, status=2).stderr


def test_qualify_tests_the_changed_fabric(rocemu):
    words = split("qualify --tests latency --set ports=2 --set fabric.balance=spray")
    assert rocemu.json(*words)["testbed"] == {"format": 1, "fabric": {"balance": "spray"}}


@pytest.mark.parametrize(
    "words",
    [["qualify"], split("serve --grpc off --http 127.0.0.1:0"), ["switch", "--testbed", RING]],
    ids=lambda words: words[0],
)
def test_a_command_without_a_config_changes_only_its_testbed(rocemu, words):
    assert (
        "--set: fabric.loss: must be" in rocemu(*words, "--set", "fabric.loss=2", status=2).stderr
    )
    assert "reads no config" in rocemu(*words, "--set", SLOW, status=2).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--set fabric.loss", '--set: "fabric.loss" is not PATH=VALUE'),
        ("--set fabric.loss=", "--set fabric.loss=: a value is empty"),
        ("--set fabric..loss=1", "is not a path"),
        ("--set fabric.los=0", '--set: fabric: unknown key "los"; did you mean "loss"?'),
        ("--set fabric.los=null", 'unknown key "los"'),
        ("--set fabric.faults[0].at_ns=1", 'there is no list before "0"; set the whole list'),
        ("--set ports[4].name=x", '--set ports[4].name=x: the list has no item "4"'),
        ("--set nonsense=1", '--set: top level: unknown or unsupported key "nonsense"'),
        ("--set qps=257", '--qps: "257" is not a whole number'),
        ("--set nic.cc=none --cc dctcp", "--cc would override it"),
        ("--set nic.cc=none --vary cc=dctcp,swift", "--cc would override it"),
        ("--set fabric.loss=0 --vary testbed.fabric.loss=0,1", "would override it"),
        ("--set layer1[0].speed=x --vary layer1[*]={}", "--vary layer1[*] would override it"),
    ],
)
def test_a_bad_change_is_refused_before_anything_runs(rocemu, tmp_path, words, cause):
    assert cause in rocemu(*BENCH, *split(words), "--out", "a", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "idle"),
    [
        ("bench gather --print-config --qps 2 --json --set layer1[0].name=a", []),
        (
            "bench gather --print-config --seed 1 --out a --unshaped",
            ["--seed", "--unshaped", "--out"],
        ),
        ("bench gather --print-config --vary qps=1,2 --set cc=none", ["--cc", "--vary"]),
        ("bench gather --print-config --set fabric.loss=0", ["--set"]),
        ("bench gather -b 4K --qps 4 --ranks 2 --vary qps=1,2", ["--qps"]),
        ("qualify --list --speed 100", ["--speed"]),
    ],
)
def test_an_option_without_effect_draws_a_warning(rocemu, words, idle):
    lines = rocemu(*split(words)).stderr.splitlines()
    assert [line.split()[2] for line in lines if "has no effect with" in line] == idle


def test_rx_reordering_keeps_what_spraying_reorders(rocemu):
    def resent(*flags):
        changes = sets(
            "fabric.balance=spray", "fabric.topology.kind=fat_tree", "fabric.topology.k=4"
        )
        words = split("bench alltoall --ranks 16 -b 2M --timeout 1ms")
        return total(rocemu.tables("ports", *words, *changes, *flags)["ports"], "frames_retx")

    assert resent("--rx-reordering") == 0 < resent()
