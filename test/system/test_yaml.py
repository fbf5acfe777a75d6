"""A YAML file means what the same file means as JSON, and a fault in either is explained."""

import json
import subprocess

import pytest
import snappi
import yaml

from harness import ROOT, fabric
from test_set import stored

TINY = ("bench", "gather", "--ranks", 2, "-b", 1)

# Words that a YAML reader might take for something else.
NAMES = ["1", "010", "08", "0x1f", "1e3", "1.50", "-0", "12:30", "yes", "true", "null", "~", "<<"]
NAMES += ["2024-01-02", "1_000", ".inf", "a: b", "#c", "pör t", "9" * 30]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return save


def test_what_snappi_writes_is_read_as_snappi_means_it(rocemu, saved, tmp_path):
    config = snappi.Api().config()
    for name in NAMES:
        config.ports.port(name=name, location=name)
    receivers = ["010"]
    for name in ("1e3", "no"):
        flow = config.flows.flow(name=name)[-1]
        flow.tx_rx.port.tx_name, flow.tx_rx.port.rx_names = "1", receivers
        flow.packet.ethernet()[-1].src.value = "12:34:56:12:34:56"
        flow.rate.percentage = 1e-05
        flow.duration.fixed_packets.packets = 3
    written = config.serialize("yaml")
    assert "*id001" in written
    rows = rocemu.tables("raw_flows", "run", saved(written), "--out", "a.db")["raw_flows"]
    assert [row["frames_tx"] for row in rows] == [3, 3]
    assert stored(tmp_path / "a.db", "config") == json.loads(config.serialize("json"))


@pytest.mark.parametrize("style", [False, None, True])
def test_a_sample_config_is_the_same_in_each_style(rocemu, saved, style):
    sample = ROOT / "conf/training-step.json"
    name = saved(yaml.safe_dump(json.loads(sample.read_text()), default_flow_style=style), "a.YML")
    assert rocemu.json("topo", name) == rocemu.json("topo", sample)


def test_an_unquoted_word_is_what_its_key_takes(rocemu, saved, tmp_path):
    config = """
        ports: [{name: 010, location: 1}, {name: 1e3, location: 0x10}]
        flows:
        - name: 7
          tx_rx: {port: {tx_name: 010, rx_names: [1e3]}}
          packet: [ethernet: {src: {value: 12:34:56:12:34:56}}]
          size: {fixed: 0x64}
          rate: {pps: 1e6}
          duration: {fixed_packets: {packets: 010}}
    """
    testbed = "{format: 1, nic: {slow_receivers: [{location: 1, drain_gbps: 1}]}}"
    words = ("run", saved(config), "--testbed", saved(testbed, "b.yaml"), "--pcap", "a.pcap")
    tables = rocemu.tables("raw_flows,ports", *words)
    [flow] = tables["raw_flows"]
    assert (flow["name"], flow["frames_tx"], flow["bytes_tx"]) == ("7", 10, 1000)
    assert [(row["port_name"], row["port"]) for row in tables["ports"]] == [
        ("010", "1"),
        ("1e3", "0x10"),
    ]
    assert (tmp_path / "a.pcap").read_bytes().count(bytes.fromhex("123456123456")) == 10


def test_aliases_and_merges_are_copies(rocemu, saved, tmp_path):
    text = """
        format: 1  # a comment
        nic:
          dscp_to_priority: {26: &five 5, 27: *five}
          slow_receivers:
          - &first {location: "1", drain_gbps: 1.5, buffer_bytes: 65536}
          - {location: "2", <<: [*first, {drain_gbps: 9, xoff_bytes: 4096}]}
        fabric: {topology: {kind: !!str single}}
    """
    expected = yaml.safe_load(text.replace("26:", "'26':").replace("27:", "'27':"))
    expected["nic"]["slow_receivers"][0]["buffer_bytes"] = 32768
    change = "nic.slow_receivers[0].buffer_bytes=32768"
    rocemu(*TINY, "--testbed", saved(text), "--set", change, "--out", "a.db")
    assert stored(tmp_path / "a.db", "testbed") == expected


def test_a_profile_and_a_value_of_set_may_be_yaml(rocemu, saved):
    words = ["qualify", "--tests", "latency", "--ports", 2, "--profile", saved("lossy_dscp: 010")]
    report = rocemu.json(*words, "--set", "fabric={topology: {kind: single}}")
    assert report["profile"]["lossy_dscp"] == "010"
    assert report["testbed"]["fabric"] == {"topology": {"kind": "single"}}


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_a_pipe_may_hold_either(rocemu, write):
    command = rocemu.command(*TINY, "--testbed", "/dev/stdin")
    done = subprocess.run(
        command, input=write(fabric(loss=2)), capture_output=True, text=True, check=False
    )
    assert "/dev/stdin: fabric.loss: must be" in done.stderr


def doublings(first, count):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(count)
    )


YAML_FAULTS = [
    ("# nothing\n", "line 2, column 1: the document is empty"),
    ("format: 1\nnic: \x1b", "line 2, column 6: YAML does not allow the control character U+001B"),
    ("{format: 1,\n\tnic: {} fabric: {}}", "line 2, column 10: did not find expected ',' or '}'"),
    ("format: 1\nnic: {}\nformat: 1\n", 'line 3, column 1: the key "format" is repeated'),
    ("format: 1\nnic:\n\tcc: none\n", "line 3, column 1: YAML is indented by spaces"),
    ("format: 1\nnic: {cc: none\n", "line 3, column 1: did not find expected ',' or '}'"),
    ("format: 1\n---\nformat: 1\n", "line 2, column 1: a second document"),
    ("nic: &a {cc: *a}", "line 1, column 14: no value that ends before this alias"),
    ("nic: !!python/object:os.system {}", "line 1, column 6: the tag"),
    ("%TAG ! a\n---\nformat: 1", "line 1, column 1: %TAG is not supported"),
    ("nic:\n  [a]: 1", "line 2, column 3: a key must be"),
    ("nic:\n  <<: 1", "line 2, column 3: << takes a mapping"),
    ('format: "1\\0"', "line 1, column 9: a string cannot hold"),
    (b"format: 1\nnic: \xff", "line 2, column 6: invalid leading UTF-8 octet; save it as UTF-8"),
    (
        "format: 1\nnic:\u00a0\n  cc: none",
        "line 3, column 5: could not find expected ':', while scanning a simple key that begins "
        "on line 2 (line 2 has a no-break space)",
    ),
    ("- " * 65 + "'%'", "line 1, column 129: nested deeper than the limit of 64"),
    ("[" * 65 + "]" * 65, "line 1, column 65: nested deeper than the limit of 64"),
    ("[" * 64 + "]" * 64, "top level: must be an object"),
    (doublings("[" * 60 + "]" * 60, 5), "line 5, column 10: nested deeper than the limit of 64"),
    # Line n + 1 adds 2 ** (n + 1) - 1 values, or 2 ** n MiB.
    (doublings("null", 40), "line 20, column 18: more values than the limit of 2000000"),
    (doublings("x" * 2**20, 40), "line 7, column 10: with its aliases written out, longer"),
    ("format: 1\nnic: {cc: 1.5}", "nic.cc: must be a string, in quotes, not 1.5"),
]

JSON_FAULTS = [
    ('// mine\n{"format": 1}', "line 1, column 1: ", "JSON has no comments"),
    ('{"format": 1, /* x */ "nic": {}}', "line 1, column 15: ", "JSON has no comments"),
    ('{"format": 1  # "one\n}', "line 1, column 15: ", "JSON has no comments"),
    ('{"format": 1}\n// end', "line 2, column 1: ", "JSON has no comments"),
    ('{"format": 1,\n}', "line 2, column 1: ", "no comma after the last item"),
    ('{"format": 01}', "line 1, column 12: ", "such as 010 or 0x68 in quotes"),
    ('{"format": 0x1}', "line 1, column 13: ", "such as 010 or 0x68 in quotes"),
    ("", "line 1, column 0: ", "the document is empty"),
    ('{"format": "\\u0000"}', "line 1, column 19: ", "a string cannot hold the character NUL"),
    ('```json\n{"format": 1}\n```', "line 1, column 1: ", "(line 1 has a Markdown fence)"),
    ("{\n\u201cformat\u201d: 1}", "line 2, column 1: ", "(line 2 has a curly quote)"),
    ("format: 1", "line 1, column 6: ", "end the file's name with .yaml"),
]


@pytest.mark.parametrize(("text", "message"), YAML_FAULTS, ids=[fault[1] for fault in YAML_FAULTS])
def test_a_fault_in_yaml_has_a_place_and_a_cause(rocemu, saved, text, message):
    assert f"a.yaml: {message}" in rocemu(*TINY, "--testbed", saved(text), status=2).stderr


@pytest.mark.parametrize(("text", "place", "remedy"), JSON_FAULTS)
def test_what_json_forbids_is_named(rocemu, saved, text, place, remedy):
    message = rocemu(*TINY, "--testbed", saved(text, "a.json"), status=2).stderr
    assert f"a.json: {place}" in message
    assert remedy in message
