"""Every frame is right, on both clocks."""

import pytest

from capture_check import check_capture, frames, roce_packet
from harness import RING, fabric

CLOCKS = [
    pytest.param(fabric(), id="virtual"),
    pytest.param(RING, id="wall", marks=pytest.mark.threaded),
]
VERBS = ["write", "write_with_immediate", "send", "send_with_immediate", "read"]
# One frame and several, with every pad count, so that short and long frames share buffers.
SIZES = [1, 22, 1023, 1024, 2049, 3002]
ALL_RC_OPCODES = set(range(18))


def every_verb(rocemu, *flags):
    """A stock config in which port 1 has a QP for each verb and size."""
    config = rocemu.config("all_reduce", "--ranks", 2, "--mtu", 1024, "--timeout", "2s", *flags)
    del config["collective_communications"]
    version = "ipv6" if "--ipv6" in flags else "ipv4"
    cases = [(verb, size) for verb in VERBS for size in SIZES]
    for side, device in enumerate(config["devices"]):
        peer = config["devices"][1 - side]["ethernets"][0][f"{version}_addresses"][0]["address"]
        qps = [
            {
                "qp_name": f"qp{side}-{i}",
                "connection_type": {"reliable_connection": {"source_qp_number": 10 + i}},
            }
            for i in range(len(cases))
        ]
        device["rocev2"][f"{version}_interfaces"][0]["peers"] = [
            {"name": f"peer{side}", "destination_ip_address": peer, "qps": qps}
        ]
    flows = [
        {
            "name": f"{verb}-{size}",
            "tx_endpoint": f"qp0-{i}",
            "rx_endpoint": f"qp1-{i}",
            "rocev2_verb": {"choice": verb},
            "message_size": size,
            "message_size_unit": "bytes",
        }
        for i, (verb, size) in enumerate(cases)
    ]
    rate = {"target_line_rate": {"value": 1, "flows": flows}}
    config["layer1"][0]["speed"] = "speed_1_gbps"
    config["stateful_flows"] = {
        "rocev2": [{"tx_ports": [{"port_name": "port1", "transmit_type": rate}]}]
    }
    return config


@pytest.mark.parametrize("testbed", CLOCKS)
@pytest.mark.parametrize("flags", [[], ["--vlan", "100"], ["--ipv6"], ["--ipv6", "--vlan", "100"]])
def test_every_verb_and_pad_count(rocemu, tmp_path, testbed, flags):
    pcap = tmp_path / "sent.pcap"
    config = every_verb(rocemu, *flags)
    rocemu("run", config, "--testbed", testbed, "--duration", "300ms", "--pcap", pcap)
    rows = check_capture(pcap)
    assert {int(row["opcode"]) for row in rows} == ALL_RC_OPCODES
    assert {row["pad"] for row in rows} == {"0", "1", "2", "3"}
    assert {row["vlan"] for row in rows} == {"100" if "--vlan" in flags else ""}
    assert all(row["ipv6" if "--ipv6" in flags else "ipv4"] for row in rows)


@pytest.mark.parametrize("testbed", CLOCKS)
@pytest.mark.parametrize(
    ("flags", "payload"), [([], "zeros"), (["--ipv6", "--vlan", "100"], "random")]
)
def test_feedback_trailers_leave_every_packet_right(rocemu, tmp_path, testbed, flags, payload):
    pcap = tmp_path / "sent.pcap"
    nic = {
        "cc": "hpcc",
        "cc_params": {"base_rtt_us": 100},
        "payload": payload,
        "icrc_check": "full",
    }
    words = ("run", every_verb(rocemu, *flags), "--testbed", {**testbed, "nic": nic})
    tables = rocemu.tables("drops", *words, "--duration", "300ms", "--pcap", pcap)
    assert tables["drops"] == []
    # At this rate the reader asks for one frame at a time.
    assert {int(row["opcode"]) for row in check_capture(pcap)} == ALL_RC_OPCODES - {13, 14, 15}
    for frame in frames(pcap):
        if found := roce_packet(frame):
            packet, udp = found
            trailer = frame[frame.index(packet) + len(packet) :]
            is_read_request = packet[udp + 8] == 12
            assert (len(trailer), trailer[:2]) == (
                (0, b"") if is_read_request else (76, b"\xfe\xed")
            )


@pytest.mark.parametrize("testbed", CLOCKS)
def test_a_collective_reuses_buffers_cleanly(rocemu, tmp_path, testbed):
    pcap = tmp_path / "sent.pcap"
    tables = rocemu.tables(
        "qpairs",
        *("bench", "all_reduce", "--ranks", 4, "--ports", 2, "-b", 1001, "-e", "4M", "-f", 5),
        *("--message-size", 10001, "--timeout", "2s", "--testbed", testbed, "--pcap", pcap),
    )
    sent = sum(row["frames_tx"] + row["ack_tx"] for row in tables["qpairs"])
    assert len(check_capture(pcap)) == sent


def test_a_fresh_qp_for_each_message(rocemu, tmp_path):
    pcap = tmp_path / "sent.pcap"
    config = rocemu.config("gather", "--ranks", 2, "-b", "160K", "--message-size", "4K")
    workload = config["collective_communications"]["workload"]["single_collective"]
    workload["transport"]["rocev2"]["reuse_qps"] = False
    rocemu("run", config, "--pcap", pcap)
    writes = [row for row in check_capture(pcap) if row["opcode"] == "10"]
    assert len(writes) == len({row["qp"] for row in writes}) == 20
    assert len({row["udp_port"] for row in writes}) == 20
