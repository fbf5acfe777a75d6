"""The tests' own MRC encoder and capture checker are right, and notice what is wrong."""

from dataclasses import replace

import pytest

import mrc_frames as mrc
from capture_check import frames
from harness import SHARED, needs_shared
from mrc_check import check_capture
from mrc_frames import Frame, decode, encode, trim
from mrc_qp_check import QpSummary

pytestmark = pytest.mark.unsanitized

SAMPLE = SHARED / "reference/mrc-exchange.pcap"
IPV4, IPV6 = ("192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2")


@pytest.fixture
def check(tmp_path):
    def run(capture, **settings):
        path = tmp_path / "sent.pcap"
        path.write_bytes(mrc.pcap(encode(f) if isinstance(f, Frame) else f for f in capture))
        return check_capture(path, **settings)

    return run


def exchange(first=100, ends=IPV4, tseth=1, qps=(0x11, 0x22), **envelope):
    """Messages of 3,072 bytes, 5 and none. A switch trims the second packet."""
    out = {"source": ends[0], "destination": ends[1], "qp": qps[1], **envelope}
    back = {"source": ends[1], "destination": ends[0], "qp": qps[0], **envelope}
    pdcids = {"spdcid": qps[0] & 0xFFFF, "dpdcid": qps[1] & 0xFFFF}

    def psn(index):
        return (first + index) % 2**24

    def request(opcode, path, **fields):
        label = 0x70000 + path if ends == IPV6 else 0
        stamp = {"timestamp": 1000 + path if tseth else 0, "source_port": 0xC000 + path}
        return Frame(opcode, **out, **stamp, flow_label=label, **fields)

    def write(opcode, index, path, **fields):
        long = {"address": 0x1000 + 1024 * index, "length": 3072, "payload": bytes([index]) * 1024}
        fields = {"msn": 0xFFFF, "rqmsn": 0xFFFF, **long, **fields}
        return request(opcode, path, psn=psn(index), tseth=tseth, **fields)

    def answer(opcode, to, **fields):
        entropy = to.source_port << 16 | to.flow_label & 0xFFFF
        echo = {"entropy": entropy, "rtx": to.rtx, "timestamp": to.timestamp}
        return Frame(opcode, **back, **pdcids, **echo, **fields)

    def sack(to, index, **fields):
        return answer(mrc.SACK, to, psn=psn(index), cack_psn=psn(index), **fields)

    f = {}
    f["first"] = write(mrc.FIRST, 0, 1)
    f["middle"] = write(mrc.MIDDLE, 1, 2)
    f["last"] = write(mrc.LAST_IMMEDIATE, 2, 3)
    refusal = {"psn": psn(1), "nack_psn": psn(1), "udp_length": 1068 + 4 * tseth}
    f["nack"] = answer(mrc.NACK, f["middle"], **refusal, reason=1, cc_type=2)
    # With a TSETH the nominal sizes are 1,112, 1,112, 1,116, 96 and 92, and without it 4 less.
    f["hole"] = sack(f["last"], 0, ack_offset=2, bitmap=0b101, ooo_count=1, received=9)
    f["again"] = write(mrc.MIDDLE, 1, 4, rtx=1)
    f["filled"] = sack(f["again"], 2, ack_offset=-1, bitmap=1, received=13 + tseth)
    f["ack"] = Frame(mrc.ACK, **back, psn=psn(2), msn=1)
    f["short"] = write(mrc.ONLY, 3, 5, msn=0, rqmsn=77, length=5, payload=b"hello")
    f["empty"] = write(mrc.ONLY_IMMEDIATE, 4, 6, msn=1, rqmsn=0, length=0, payload=b"")
    f["probe"] = request(mrc.PROBE, 7, probe_id=0x9000, ftype=tseth, **pdcids)
    f["reply"] = sack(f["probe"], 4, pr=1, ack_offset=0x9000, bitmap=1, received=14)
    f["done"] = Frame(mrc.ACK, **back, psn=psn(4), msn=3)
    f["ask"] = replace(request(mrc.ENDPOINT_REQUEST, 8, psn=5, operation=1), qp=2)
    f["tell"] = replace(answer(mrc.ENDPOINT_RESPONSE, f["ask"], psn=5, operation=1), qp=2)
    return f


@needs_shared
def test_sample_is_rebuilt_byte_for_byte():
    for data in frames(SAMPLE):
        frame = decode(data)
        assert data == (
            trim(replace(frame, payload=bytes(1024))) if frame.trimmed else encode(frame)
        )


@needs_shared
def test_sample_passes():
    summary = check_capture(SAMPLE)
    counts = {"data_frames": 4, "retransmissions": 1, "sacks": 2, "probes": 1, "acks": 1}
    ports = dict.fromkeys(range(0xC001, 0xC005), 1)
    expected = QpSummary(**counts, nacks={"trimmed": 1}, source_ports=ports)
    expected = replace(expected, messages=1, payload_bytes=3072, complete=True)
    assert summary.qps == {(*IPV4, 0x22): expected, (*IPV6, 0x22): expected}


def test_header_sizes():
    headers = (mrc.BTH, mrc.METH, mrc.TSETH, mrc.RETH, mrc.IMMDT, mrc.AETH)
    assert [header.size for header in headers] == [12, 4, 4, 16, 4, 4]
    headers = (mrc.SETH, mrc.CC_STATE, mrc.NETH, mrc.PETH, mrc.ERTH, mrc.EETH)
    assert [header.size for header in headers] == [28, 8, 20, 16, 16, 36]


@pytest.mark.parametrize("first", [0, 2**24 - 2])
@pytest.mark.parametrize("tseth", [0, 1])
@pytest.mark.parametrize("envelope", [{}, {"ends": IPV6, "vlan": 100, "port": 4971}])
def test_a_right_exchange_passes(check, first, tseth, envelope):
    rc = encode(Frame(0x11, payload=bytes(4)))
    summary = check([rc, *exchange(first, tseth=tseth, **envelope).values()])
    [qp] = summary.qps.values()
    assert (qp.data_frames, qp.retransmissions, qp.messages, qp.payload_bytes) == (6, 1, 3, 3077)
    assert (qp.sacks, qp.nacks, qp.probes, qp.acks, qp.complete) == (3, {"trimmed": 1}, 1, 2, True)
    assert (summary.frames, summary.other_frames, summary.endpoint_responses) == (15, 1, 1)


def test_qps_are_told_apart(check):
    exchanges = [
        exchange(),
        exchange(qps=(0x10012, 0x10023), tseth=0),
        exchange(500, ends=IPV4[::-1], qps=(0x22, 0x11)),
    ]
    summary = check(each[name] for name in exchanges[0] for each in exchanges)
    assert [qp.complete for qp in summary.qps.values()] == [True] * 3
    assert summary.total("nacks") == {"trimmed": 3}


def test_a_capture_may_stop_early_or_lack_sacks(check):
    f = exchange()
    assert not check([f["first"], f["middle"]]).total("complete")
    assert check([f["first"], f["middle"], f["last"], f["ack"]]).total("complete")


@pytest.mark.parametrize("size", [62, 128])
@pytest.mark.parametrize("rewrite", [False, True])
@pytest.mark.parametrize("keep_original", [False, True])
def test_a_trimmed_frame_counts_once(check, size, rewrite, keep_original):
    capture = list(exchange().values())
    capture[1 + keep_original : 2] = [trim(capture[1], size, rewrite_ip_length=rewrite)]
    assert check(capture).total("data_frames") == 6


FAULTS = [
    ("first", {"udp_length": 1076}, "UDP length disagrees"),
    ("first", {"opcode": 0xC4}, "not defined"),
    ("first", {"opcode": mrc.MIDDLE}, "no first packet"),
    ("first", {"ftype": 0}, "type is not 1"),
    ("first", {"payload": bytes(1000)}, "no MTU"),
    ("first", {"length": 1024}, "cover 1024 bytes"),
    ("middle", {"rtx": 1}, "first transmission has rtx"),
    ("middle", {"psn": 102}, "101 was skipped"),
    ("middle", {"opcode": mrc.FIRST}, "starts within another"),
    ("middle", {"address": 0x1000}, "address does not step"),
    ("middle", {"length": 1024}, "length changes"),
    ("middle", {"rkey": 1}, "key or length changes"),
    ("middle", {"payload": bytes(512)}, "does not fill the MTU"),
    ("middle", {"msn": 0}, "the MSN changes"),
    ("middle", {"rqmsn": 0}, "RQMSN changes"),
    ("last", {"payload": bytes(1020)}, "cover 3068 bytes"),
    ("last", {"payload": bytes(1028)}, "exceeds the MTU"),
    ("last", {"payload": b""}, "Last packet is empty"),
    ("short", {"msn": 1}, "the MSN does not step"),
    ("short", {"pad": 0}, "pad count"),
    ("empty", {"rqmsn": 1}, "RQMSN does not step"),
    ("again", {"rtx": 0}, "again without rtx"),
    ("again", {"payload": bytes(1024)}, "other content"),
    ("again", {"address": 0}, "other content"),
    ("nack", {"udp_length": None}, "not the original's"),
    ("nack", {"reason": 6}, "UDP length disagrees"),
    ("nack", {"reason": 3, "udp_length": None}, "reserved"),
    ("nack", {"entropy": 0xC002}, "echoes"),
    ("nack", {"psn": 100}, "lacks the refused PSN"),
    ("nack", {"psn": 103, "nack_psn": 103}, "PSN 103, which was not sent"),
    ("nack", {"cc_type": 0}, "CC type"),
    ("hole", {"entropy": 0xC0020000}, "echoes"),
    ("hole", {"timestamp": 1002}, "echoes"),
    ("hole", {"rtx": 1}, "echoes"),
    ("hole", {"ack_offset": 3}, "PSN 103, which was not sent"),
    ("hole", {"bitmap": 0b1101}, "bitmap names a PSN that was not sent"),
    ("hole", {"bitmap": 0b111}, "after the cumulative"),
    ("hole", {"bitmap": 0b100}, "denies a cumulative PSN"),
    ("hole", {"bitmap": 0b1}, "out-of-order count is 1"),
    ("hole", {"ooo_count": 0}, "out-of-order count is 0"),
    ("hole", {"ooo_count": 2}, "out-of-order count is 2"),
    ("hole", {"received": 10}, "received bytes are 10"),
    ("hole", {"psn": 102}, "lacks the cumulative PSN"),
    ("hole", {"m": 3}, "reserved"),
    ("hole", {"migreq": 1}, "SE or MigReq"),
    ("hole", {"tseth": 1}, "tseth bit"),
    ("hole", {"spdcid": 5}, "neither spdcid"),
    ("hole", {"dpdcid": 5}, "dpdcid changes"),
    ("hole", {"payload": bytes(4)}, "has a payload"),
    ("filled", {"rtx": 0}, "echoes"),
    ("filled", {"received": 13}, "received bytes are 13"),
    ("filled", {"received": 8}, "received bytes go back"),
    ("filled", {"psn": 100, "cack_psn": 100, "ack_offset": 1}, "takes back"),
    ("filled", {"psn": 103, "cack_psn": 103, "ack_offset": -2}, "cumulative PSN was not sent"),
    ("reply", {"cack_psn": 101}, "cumulative PSN goes back"),
    ("reply", {"ack_offset": 1}, "probe 1, which was not sent"),
    ("reply", {"entropy": 0}, "echoes"),
    ("probe", {"dpdcid": 1}, "not the destination QP"),
    ("ack", {"syndrome": 0}, "credit field"),
    ("ack", {"syndrome": 0x60}, "no syndrome"),
    ("ack", {"msn": 0}, "MSN is not 1"),
    ("ack", {"qp": 0x12}, "no such request"),
    ("done", {"psn": 101}, "cumulative PSN goes back"),
    ("ask", {"qp": 3}, "not on QP 2"),
    ("tell", {"psn": 6}, "no endpoint request"),
    ("tell", {"timestamp": 1}, "echoes a timestamp"),
]


@pytest.mark.parametrize(("name", "changes", "complaint"), FAULTS)
def test_a_wrong_field_is_found(check, name, changes, complaint):
    capture = exchange()
    capture[name] = replace(capture[name], **changes)
    with pytest.raises(AssertionError, match=complaint):
        check(capture.values())


@pytest.mark.parametrize(
    ("offset", "complaint"),
    [(24, "IPv4 checksum"), (40, "UDP checksum"), (46, "reserved bits"), (100, "ICRC")],
)
def test_a_wrong_byte_is_found(check, offset, complaint):
    data = bytearray(encode(exchange()["first"]))
    data[offset] ^= 1
    with pytest.raises(AssertionError, match=f"frame 1: .*{complaint}"):
        check([bytes(data)])


def test_a_wrong_frame_length_is_found(check):
    frame = exchange()["first"]
    for data, complaint in [
        (encode(frame) + b"\0", "bytes follow"),
        (encode(frame)[:-1], "IP length exceeds"),
        (encode(frame, mrc.transport_bytes(frame)[:32]), "RETH is cut short"),
    ]:
        with pytest.raises(AssertionError, match=complaint):
            check([data])


def test_service_time_may_change_timestamps(check):
    capture = exchange()
    capture["hole"].timestamp += 3
    check(capture.values(), service_time=True)


def stream(count, sack_every):
    """Messages of one packet, whose nominal size is 1,108 bytes."""
    for psn in range(count):
        yield Frame(mrc.ONLY, qp=0x22, psn=psn, msn=psn, length=1024, payload=bytes(1024))
        if (psn + 1) % sack_every == 0:
            state = {"cack_psn": psn, "bitmap": 1, "received": -(-1108 * (psn + 1) // 256)}
            back = {"source": IPV4[1], "destination": IPV4[0], "qp": 0x11, "psn": psn}
            yield Frame(mrc.SACK, **back, **state, entropy=0xC0000000, spdcid=0x11, dpdcid=0x22)


def test_the_window_is_mpr_times_128_beyond_the_cumulative_psn(check):
    check(stream(300, 128), mpr=1)
    with pytest.raises(AssertionError, match=r"frame 129 .* beyond the window"):
        check(stream(300, 129), mpr=1)
