"""`nic.payload`: what frames carry, and that damage to it is found."""

import zlib

import pytest

from capture_check import check_capture, frames, roce_packet
from harness import RING, fabric, needs_root, total
from otg_client import Lab, serving
from test_diagnosis import impaired
from test_interfaces import ALL_REDUCE, DATA, add_rule, router, rule_count, tester  # noqa: F401
from test_wire import ALL_RC_OPCODES, CLOCKS, every_verb
from wall import PATIENT, bed

WORD = "0x55aa1234"
WORD_BYTES = bytes.fromhex(WORD[2:])
# IBA 9.2 and 9.3: the bytes of RETH, AETH and immediate data, by opcode.
EXTENSIONS = {3: 4, 5: 4, 6: 16, 9: 4, 10: 16, 11: 20, 12: 16, 13: 4, 15: 4, 16: 4, 17: 4, 129: 16}


def with_payload(testbed, payload, **nic):
    return testbed | {"nic": {"payload": payload, **nic}}


def payloads(pcap):
    """Of the RoCEv2 frames that have one, with its pad bytes."""
    packets = [packet[udp + 8 : -4] for packet, udp in filter(None, map(roce_packet, frames(pcap)))]
    return [payload for bth in packets if (payload := bth[12 + EXTENSIONS.get(bth[0], 0) :])]


def repeat_the_word(payloads):
    return payloads and all(payload == WORD_BYTES * (len(payload) // 4) for payload in payloads)


@pytest.mark.parametrize("testbed", CLOCKS)
@pytest.mark.parametrize(("payload", "flags"), [(WORD, []), ("random", ["--ipv6", "--vlan", "7"])])
def test_every_verb_carries_the_pattern(rocemu, tmp_path, testbed, payload, flags):
    pcap = tmp_path / "sent.pcap"
    words = ("run", every_verb(rocemu, *flags), "--duration", "100ms", "--pcap", pcap)
    assert rocemu.tables("drops", *words, "--testbed", with_payload(testbed, payload)) == {
        "drops": []
    }
    assert {int(row["opcode"]) for row in check_capture(pcap)} == ALL_RC_OPCODES
    found = set(payloads(pcap))
    if payload == WORD:
        assert repeat_the_word(found)
    else:
        assert all(len(zlib.compress(each)) > len(each) for each in found)
        assert max(map(len, found)) == 1024


@pytest.mark.threaded
def test_a_frame_that_is_taken_back_leaves_the_pattern(rocemu, tmp_path):
    """A First frame has longer headers than the Middle frame that then takes its buffer."""
    config = rocemu.config("broadcast", "--ranks", 2, "-b", "256K", *PATIENT)
    testbed = with_payload(RING, WORD, icrc_check="full")
    config = impaired(config, "packet_drop", "first", drop_count=1)
    tables = rocemu.tables("drops", "run", config, "--testbed", testbed, "--pcap", "sent.pcap")
    assert [(row["reason"], row["frames"]) for row in tables["drops"]] == [("impairment", 1)]
    assert repeat_the_word(payloads(tmp_path / "sent.pcap"))


@pytest.mark.threaded
@pytest.mark.parametrize("cc", [[], ["--cc", "hpcc", "--set", "nic.cc_params.base_rtt_us=100"]])
def test_a_sweep_refills_the_buffers_of_devices(rocemu, cc):
    """HPCC's frames leave a feedback trailer in them too."""
    testbed = with_payload(RING, "zeros", icrc_check="full")
    words = ("bench", "all_reduce", "--ranks", 2, "-b", "1M", *PATIENT, *cc, "--testbed", testbed)
    result = rocemu.json(*words, "--vary", f"nic.payload=random,{WORD},zeros", "--tables", "all")
    assert (len(result["tables"]["summary"]), result["tables"]["drops"]) == (3, [])


def test_the_pattern_changes_no_figure_in_virtual_time(rocemu):
    words = ("bench", "alltoall", "--ranks", 4, "-b", "1M", "--testbed")
    zeros, random = (
        rocemu.tables("all", *words, with_payload(fabric(loss=0.01), payload))
        for payload in ("zeros", "random")
    )
    assert zeros == random


def ones_complement_sum(data):
    return int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF


@pytest.mark.parametrize("testbed", CLOCKS)
def test_raw_flows_carry_the_pattern_but_pauses_do_not(rocemu, tmp_path, testbed):
    sizes = [64, 65, 67, 200, 1001]
    with serving(rocemu) as server:
        lab = Lab(server.api("http"), [1] * 2, subnets=False)
    for size in sizes:
        lab.udp(f"udp{size}", 0, 1, frames=20, size=size, percent=1)
    lab.pause("pause", 0, frames=3, quanta=1)
    config = lab.config.serialize("dict")
    rocemu("run", config, "--testbed", with_payload(testbed, WORD), "--pcap", "sent.pcap")
    sent = list(frames(tmp_path / "sent.pcap"))

    udp = [frame for frame in sent if frame[12:14] == b"\x08\x00"]
    assert sorted(len(frame) + 4 for frame in udp) == sorted(sizes * 20)
    for frame in udp:
        pseudo_header = frame[26:34] + b"\x00\x11" + frame[38:40]
        assert ones_complement_sum(pseudo_header + frame[34:]) == 0
        assert frame[58:-4] == (WORD_BYTES * 250)[: len(frame[58:-4])]
    assert [frame[34:] for frame in sent if frame[12:14] == b"\x88\x08"] == [bytes(26)] * 3


@needs_root
@pytest.mark.parametrize(("check", "counted"), [("full", 1), ("header", 0)])
def test_one_flipped_bit_is_counted(rocemu, tester, router, check, counted):  # noqa: F811
    flip = "@th,4000,32 set @th,4000,32 ^ 0x100"
    add_rule(router, f"{DATA} numgen inc mod 1000000 == 50 counter {flip}")
    testbed = with_payload(bed("af_packet:t1", "af_packet:t2"), "random", icrc_check=check)
    words = (*ALL_REDUCE, "-b", "256K", *PATIENT, "--testbed", testbed, "--tables", "drops")
    with tester.start(rocemu, *words) as run:
        drops = run.result()["tables"]["drops"]
    assert rule_count(router) == 1
    assert total([row for row in drops if row["reason"] == "bad_icrc"], "frames") == counted


@pytest.mark.parametrize("payload", ["ones", "0x100000000", -1, 1.5, [], True])
def test_another_payload_is_refused(rocemu, payload):
    done = rocemu("bench", "gather", "--testbed", with_payload(fabric(), payload), status=2)
    assert 'nic.payload: must be "zeros", "random" or a 32-bit word' in done.stderr
