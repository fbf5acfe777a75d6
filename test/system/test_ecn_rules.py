"""Marking curves for each port speed and tier."""

import pytest

from harness import fabric

MIXED = {"kind": "leaf_spine", "leaves": 2, "spines": 1, "link_gbps": 400}
INCAST = ("bench", "gather", "--ranks", 4, "--speed", 100, "-b", "16M", "--cc", "none")
# HPCC's format: two hosts at 100G on switches 2 and 3, with 400G between those.
FILE = "4 2 3\n2 3\n0 2 100Gbps 1us 0\n1 3 100Gbps 1us 0\n2 3 400Gbps 1us 0\n"


def curves(ports):
    return {
        (row["tier"], row["speed_gbps"]): tuple(
            row.get(f"ecn_{name}") for name in ("kmin_bytes", "kmax_bytes", "pmax")
        )
        for row in ports
    }


def ports_of(rocemu, ecn, topology=MIXED, words=INCAST):
    testbed = fabric(topology=topology, ecn=ecn)
    return rocemu.tables("switch_ports", *words, "--testbed", testbed)["switch_ports"]


def test_the_first_rule_that_matches_applies_and_inherits_the_rest(rocemu):
    rules = [{"tier": 2, "kmin_bytes": 7000}, {"speed_gbps": 400, "kmax_bytes": 9000, "pmax": 1}]
    assert curves(ports_of(rocemu, {"pmax": 0.5, "ports": rules})) == {
        (1, 100): (200_000, 800_000, 0.5),
        (1, 400): (9000, 9000, 1),
        (2, 400): (7000, 3_200_000, 0.5),
    }


@pytest.mark.parametrize("to", ["test_port", "switch"])
def test_a_rule_decides_whether_its_ports_mark(rocemu, to):
    # Only the link to the root has a queue. It never holds all 12 MiB.
    never = {"kmin_bytes": 12 << 20, "kmax_bytes": 12 << 20}
    rule = {"to": to, "kmin_bytes": 100_000, "kmax_bytes": 100_000}
    marking = [
        row["peer"] for row in ports_of(rocemu, {**never, "ports": [rule]}) if row["ecn_marks"]
    ]
    assert marking == (["port1"] if to == "test_port" else [])


def test_rules_apply_to_a_topology_file(rocemu, tmp_path):
    (tmp_path / "two.txt").write_text(FILE)
    topology = {"kind": "file", "path": "two.txt", "format": "hpcc"}
    rules = [
        {"speed_gbps": gbps, "kmin_bytes": gbps * 4000, "kmax_bytes": gbps * 16000}
        for gbps in (100, 400)
    ]
    words = ("bench", "gather", "--ranks", 2, "--speed", 100, "-b", "1M")
    assert curves(ports_of(rocemu, {"ports": rules}, topology, words)) == {
        (1, 100): (400_000, 1_600_000, 0.2),
        (1, 400): (1_600_000, 6_400_000, 0.2),
    }


def test_ports_that_do_not_mark_show_no_curve(rocemu):
    assert set(curves(ports_of(rocemu, False)).values()) == {(None, None, None)}


@pytest.mark.parametrize(
    ("ecn", "complaint"),
    [
        (
            {"ports": [{"speed_gbps": 200}]},
            "ports[0]: matches no switch port; the fabric has these kinds of switch port: "
            "400 Gb/s at tier 1 to switch",
        ),
        (
            {"ports": [{"tier": 1}, {"to": "test_port"}]},
            "ports[1]: matches no switch port that an earlier",
        ),
        ({"kmax_bytes": 5, "ports": [{"kmin_bytes": 6}]}, "ports[0]: kmin_bytes must not be more"),
        ({"ports": [{"speed": 100}]}, "speed"),
        ({"ports": {"tier": 1}}, "a list of at most 64 objects"),
        ({"priorities": [], "ports": [{"tier": 1}]}, "no priority is marked"),
    ],
)
def test_refusals(rocemu, ecn, complaint):
    errors = rocemu(*INCAST, "--testbed", fabric(topology=MIXED, ecn=ecn), status=2).stderr
    assert "fabric.ecn.ports" in errors
    assert complaint in errors
