"""`rocemu check` with no config."""

import json
import subprocess

import pytest

from harness import RING, needs_root

TWO_RANKS = ("all_reduce", "--ranks", 2, "--speed", 10, "-b", "64K")
UP = "ip link add nic0 type veth peer nic1 && ip link set nic0 up && ip link set nic1 up"


def check_among(rocemu, interfaces, commands, *words):
    """Checks a made-up E810 for each interface, in namespaces where `commands` have run."""
    devices = rocemu.directory / "devices"
    devices.mkdir(exist_ok=True)
    for bus, interface in enumerate(interfaces, 1):
        function = devices / f"0000:{bus:02x}:00.0"
        (function / "net" / interface).mkdir(parents=True, exist_ok=True)
        for name, text in {"class": "0x020000", "vendor": "0x8086", "device": "0x1592"}.items():
            (function / name).write_text(text)
    script = f'mount --bind "$0" /sys/bus/pci/devices && {commands} && "$@"'
    command = ["unshare", "--net", "--mount", "sh", "-c", script, devices]
    done = subprocess.run(
        command + rocemu.command("check", "--json", *words), stdout=subprocess.PIPE, check=False
    )
    return json.loads(done.stdout)


def test_the_printed_testbed_is_accepted(rocemu):
    text = rocemu("check").stdout
    testbed = json.loads(text[text.index('{"format"') :])
    answer = rocemu.json("check")
    assert (answer["status"], answer["testbed"]) == ("success", testbed)
    if testbed != RING:
        pytest.skip("checking a config would open this machine's own NICs")
    assert "ready" in rocemu("check", rocemu.config(*TWO_RANKS), "--testbed", testbed).stdout


@pytest.mark.parametrize(
    "words", [("--testbed", RING), ("--set", "fabric.loss=0"), ("--cc", "dcqcn")]
)
def test_options_that_need_a_config_are_refused_without_one(rocemu, words):
    [error] = rocemu.json("check", *words, status=2)["errors"]
    assert error.startswith(f"{words[0]}: this option needs a CONFIG")


@needs_root
def test_a_server_with_no_nic_gets_a_ring(rocemu):
    assert check_among(rocemu, [], "true")["testbed"] == RING


@needs_root
@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("ip address add 192.0.2.1/24 dev nic0", "the host's address 192.0.2.1"),
        ("ip address add 192.0.2.1/32 dev nic0 && ip link set nic0 down", "192.0.2.1"),
        ("ip address add 2001:db8::1/64 dev nic0", "nic0"),
        ("ip route add default dev nic0 table 7", "a route"),
        ("ip -6 route add default via fe80::1 dev nic0", "a route"),
        ("ip link set lo up && ip route add default nexthop dev lo nexthop dev nic0", "a route"),
    ],
)
def test_a_nic_that_the_host_uses_is_left_alone(rocemu, command, reason):
    answer = check_among(rocemu, ["nic0", "nic1"], f"{UP} && {command}")
    used, spare = answer["tables"]["nics"]
    assert reason in used["left_out"]
    assert [port["device"] for port in answer["testbed"]["ports"]] == [spare["address"]]
    assert used["address"] not in json.dumps(answer["steps"])
    assert spare["address"] in json.dumps(answer["steps"])


@needs_root
def test_a_testbed_of_nics_is_accepted_and_only_waits_for_their_drivers(rocemu):
    server = (rocemu, ["nic0", "nic1"], UP)
    testbed = check_among(*server)["testbed"]
    answer = check_among(*server, rocemu.config(*TWO_RANKS), "--testbed", testbed)
    assert answer["status"] == "failure"
    assert "of the findings would stop a run" in answer["errors"][0]
