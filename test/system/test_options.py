"""Each command takes the options, the limits and the defaults that its help states."""

import re
from collections import defaultdict

import pytest

from usage import COMMANDS, entries, help_of

RUN = "testbed out pcap overwrite seed cc duration series threads unshaped"
OUTPUT = "json tables proto-info proto-threshold"

# Scripts depend on these, and on the letter before a name.
RELEASED = {
    "bench": f"{RUN} {OUTPUT} vary print-config b:minbytes e:maxbytes f:stepfactor n:iters ranks"
    " ports speed mtu message-size qps verb timeout retries ipv6 vlan no-pfc routed",
    "check": "testbed cc json",
    "perftest": f"{RUN} {OUTPUT} ip gateway mac vlan location speed connect listen p:port"
    " R:rdma_cm s:size n:iters q:qp m:mtu tclass timeout retries wait",
    "predict": "testbed seed flows model penalties out overwrite json",
    "qualify": "list tests testbed profile ports speed mtu vlan routed cc seed json junit html"
    " overwrite",
    "report": f"{OUTPUT} csv html charts plot against by hpcc-flows hpcc-fct overwrite columns",
    "run": f"{RUN} {OUTPUT} vary",
    "serve": "grpc http tls-cert tls-key tls-client-ca host-name testbed seed cc threads",
    "switch": "testbed duration seed out overwrite json tables",
    "topo": "testbed seed view route lstopo print-config json dot",
}

# With these words, or else with none, a command stops for want of a file once its options are read.
STOPS = {
    "flows": ["--testbed", "absent.json", "--proto-info", "used"],
    "qualify": ["--testbed", "absent.json"],
    "report": ["--proto-info", "used"],
    "serve": ["--testbed", "absent.json", "--grpc", "127.0.0.1:0", "--http", "off"],
}

UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}
UNITS |= {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "h": 3600 * 10**9}
LIMITS = re.compile(r"Takes a (whole number|size|duration) from (\d+)(\w*) to (\d+)(\w*)")
AUTOMATIC = re.compile(r"The default, (-?\d+), means")


@pytest.mark.parametrize("command", RELEASED)
def test_help_lists_the_released_options(command):
    for option in RELEASED[command].split():
        letter, _, name = option.rpartition(":")
        assert entries(command)[f"--{name}"].synopsis.startswith(f"-{letter}")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_terminal_and_gives_every_number_limits_and_a_default(command):
    assert max(map(len, help_of(command).splitlines())) <= 80
    for synopsis, text in entries(command).values():
        if synopsis.endswith(("=N", "=SIZE", "=TIME", "=GBPS", "=BYTES", "=ID")):
            assert LIMITS.search(text) or re.search(r"Takes \d+, ", text)
            assert "The default" in text


def limit_cases(text):
    """Values at the stated limits, and values just outside them."""
    kind, low, low_unit, high, high_unit = LIMITS.search(text).groups()
    inside = [low + low_unit, high + high_unit]
    below, above = int(low) * UNITS[low_unit] - 1, int(high) * UNITS[high_unit] + 1
    if kind == "duration":
        step = UNITS["ms"] if "whole milliseconds" in text else 1
        return inside, [f"{below + 1 - step}ns", f"{above - 1 + max(step, 1000)}ns", "1"]
    if automatic := AUTOMATIC.search(text):
        inside.append(automatic[1])
        below -= below == int(automatic[1])
    return inside, [below, above, "1x"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (command, name)
        for command in COMMANDS
        for name, entry in entries(command).items()
        if LIMITS.search(entry.text)
    ],
)
def test_a_number_is_taken_up_to_its_stated_limits(rocemu, command, name):
    def complaint(*words):
        return rocemu(command, *STOPS.get(command, []), *words, status=2).stderr

    text = entries(command)[name].text
    inside, outside = limit_cases(text)
    assert {complaint(name, value) for value in inside} == {complaint()}
    for value in outside:
        [line] = complaint(name, value).splitlines()
        assert f'{name}: "{value}" is not {LIMITS.search(text)[0].removeprefix("Takes ")}' in line


def test_stated_defaults_are_those_that_bench_uses(rocemu):
    stated = [
        f"{name}={default[1]}"
        for name, entry in entries("bench").items()
        if (default := re.search(r"The default(?: is|,) (\S+)(?:\.$|, means)", entry.text))
    ]
    assert {"--ranks=8", "--timeout=67ms", "--vlan=-1", "--verb=write"} <= set(stated)
    assert rocemu.config("gather", *stated) == rocemu.config("gather")


def test_a_shared_option_is_explained_alike_in_every_command():
    texts = defaultdict(set)
    for command in COMMANDS:
        for name, entry in entries(command).items():
            texts[name].add(entry.text)
    differing = {name for name in texts if len(texts[name]) > 1}
    namesakes = {
        "--http",
        "--duration",
        "--iters",
        "--ports",
        "--print-config",
        "--ranks",
        "--steps",
        "--tflops",
    }
    with_own_limits_or_default = {"--mtu", "--tables", "--testbed", "--timeout"}
    assert differing == namesakes | with_own_limits_or_default
    for name in with_own_limits_or_default:
        assert len({text.split(". ")[0] for text in texts[name]}) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("--seed", -1),
        ("--duration", "0s"),
        ("--threads", 0),
        ("--speed", 300),
        ("--vlan", 4096),
        ("--tables", "sumary"),
        ("--out", ""),
    ],
)
def test_a_shared_option_is_refused_alike_in_every_command(rocemu, name, value):
    complaints = [
        rocemu(command, *STOPS.get(command, []), name, value, status=2).stderr
        for command in COMMANDS
        if name in entries(command)
    ]
    assert len(complaints) >= 3
    [complaint] = set(complaints)
    assert complaint.startswith(f'rocemu: {name}: "{value}" is not ')


def test_the_last_value_counts_and_may_be_hexadecimal(rocemu):
    assert len(rocemu.config("gather", "--ranks", 0, "--ranks=0x10")["devices"]) == 16


def test_an_operand_may_follow_two_dashes(rocemu):
    assert "-absent.json: " in rocemu("run", "--", "-absent.json", status=2).stderr


def test_check_counts_one_thing_in_the_singular(rocemu):
    config = rocemu.config("gather", "--ranks", 2, "--ports", 1)
    assert rocemu("check", config).stdout.startswith("ready: 1 port, 2 NICs, 2 ranks and 0 flows")
