"""The Wireshark dissector for MRC, run by tshark on frames that rocemu had no part in."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

import mrc_frames as mrc
from capture_check import frames
from harness import ROOT, SHARED, needs_shared
from mrc_frames import Frame, encode, trim

pytestmark = pytest.mark.unsanitized

NOBODY = 65534
IPV6 = {"source": "2001:db8::1", "destination": "2001:db8::2", "flow_label": 0x12345}
ENVELOPES = [
    version | tag | {"port": port}
    for version in ({}, IPV6)
    for tag in ({}, {"vlan": 100})
    for port in mrc.PORTS
]
PROBLEMS = [f"mrc.expert.{name}" for name in ("short", "length", "opcode", "value")]
INFO = "_ws.col.Info"


@pytest.fixture(scope="module")
def tshark():
    """Gives the named fields of each frame, without those that it lacks."""
    # Wireshark may refuse root's scripts, and would load the plug-ins in a real home directory.
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as home:
        script = Path(shutil.copy(ROOT / "contrib/wireshark/mrc.lua", home))
        script.parent.chmod(0o755)
        script.chmod(0o644)

        def run(capture, fields, *options, snap_length=65535):
            fields = list(dict.fromkeys([*fields, "_ws.lua.error"]))
            command = ["tshark", "-n", "-X", f"lua_script:{script}", "-r", "-", "-T", "fields"]
            done = subprocess.run(
                [*command, *options, *(f"-e{field}" for field in fields)],
                input=mrc.pcap(capture, snap_length),
                env={"PATH": os.environ["PATH"], "HOME": home},
                cwd=home,
                capture_output=True,
                check=False,
                **user,
            )
            assert (done.returncode, done.stderr.decode()) == (0, "")
            rows = [
                {
                    field: value if field == INFO else parse(value)
                    for field, value in zip(fields, line.split("\t"), strict=True)
                    if value
                }
                for line in done.stdout.decode().splitlines()
            ]
            assert not [row for row in rows if "_ws.lua.error" in row]
            return rows

        yield run


def parse(text):
    if "," in text:
        return [parse(part) for part in text.split(",")]
    try:
        return int(text, 0)
    except ValueError:
        return {"True": 1, "False": 0}.get(text, text)  # releases differ in how they print these


def assert_decodes(tshark, cases, *options, **settings):
    """Each case is a frame and its fields, where None means absent. Only those name a problem."""
    names = {*PROBLEMS, "mrc.trimmed", *(name for _, expected in cases for name in expected)}
    rows = tshark([data for data, _ in cases], names, *options, **settings)
    for number, ((_, fields), row) in enumerate(zip(cases, rows, strict=True), 1):
        expected = dict.fromkeys([*PROBLEMS, "mrc.trimmed"]) | fields
        seen = {name: row.get(name) for name in expected}
        seen |= {name: True for name in expected if expected[name] is True and name in row}
        assert seen == expected, f"frame {number}"


def under(header, **values):
    return {f"mrc.{header}.{name}": value for name, value in values.items()}


def write(opcode=mrc.MIDDLE, **changes):
    frame = Frame(opcode, dscp=26, qp=0x22, psn=7, tseth=1, payload=bytes(1024), length=4096)
    return replace(frame, **changes)


def write_case(opcode, tseth):
    bth = {"se": 1, "pkey": 0x8123, "ack_req": 1 - tseth, "rtx": tseth, "tseth": tseth}
    frame = Frame(opcode, **bth, qp=0xABCDEF, psn=0xFEDCBA, rqmsn=0x8001, msn=0x9002)
    frame = replace(frame, timestamp=0xA003, tsr=1, address=0xF123456789ABCDEF, rkey=0x87654321)
    frame = replace(frame, length=5, immediate=0xCAFEF00D, payload=b"\xaa\xbb\xcc\xdd\xee")
    stamp = under("tseth", timestamp=0xA003, tsr=1, ftype=1)
    return frame, {
        **under("bth", **bth, migreq=0, pad=3, tver=0, dest_qp=0xABCDEF, psn=0xFEDCBA),
        **under("meth", rqmsn=0x8001, msn=0x9002),
        **(stamp if tseth else dict.fromkeys(stamp)),
        **under("reth", va=0xF123456789ABCDEF, rkey=0x87654321, dma_length=5),
        "mrc.immdt.value": 0xCAFEF00D if opcode in (0xC9, 0xCB) else None,
        "mrc.payload": "aabbccddee",
        "mrc.payload_length": 5,
    }


ECHO = {"entropy": 0xC0012345, "spdcid": 0x8011, "dpdcid": 0x9022}
STAMP = {"timestamp": 0xBEEF, "tsr": 1, "ftype": 1}
EVERY_HEADER = [
    *(write_case(opcode, tseth) for opcode in mrc.WRITES for tseth in (0, 1)),
    (
        Frame(mrc.ACK, psn=9, msn=0x812345),
        under("aeth", syndrome=0x1F, kind=0, credits=0x1F, nak_code=None, msn=0x812345),
    ),
    (
        Frame(mrc.ACK, psn=9, syndrome=0x63),
        under("aeth", kind=3, credits=None, nak_code=3)
        | {INFO: "Acknowledge QP=0x000000 PSN=9 MSN=0 [NAK: Remote operational error]"},
    ),
    (
        # The example of section 7.5.2.2.
        Frame(
            mrc.SACK,
            **ECHO,
            psn=405,
            cack_psn=405,
            ack_offset=275,
            sack_offset=268,
            bitmap=sum(1 << psn - 673 for psn in (673, 704, 705, 680)),
            m=2,
            mpr=200,
        ),
        under("sack", **ECHO, cack_psn=405, ack_psn_offset=275, ack_psn=680, m=2, pr=0, mpr=200)
        | under("sack", offset=268, base_psn=673, acked_psn=[673, 680, 704, 705], probe_id=None)
        | {
            INFO: "SACK QP=0x000000 Cumulative=405 Trigger=680 Bitmap=673,680,704-705 [ALWAYS_SKIP]"
        },
    ),
    (
        Frame(mrc.SACK, psn=1, cack_psn=1, ack_offset=-3, sack_offset=-2, bitmap=1 << 63 | 3),
        under("sack", ack_psn=0xFFFFFE, base_psn=0xFFFFFF, acked_psn=[0xFFFFFF, 0, 62]),
    ),
    (
        Frame(mrc.SACK, timestamp=0x8001, ooo_count=0x4002, restore=1, penalty=65, received=2**23),
        under("cc", timestamp=0x8001, ooo_count=0x4002, restore_cwnd=1, rcv_cwnd_pen=65)
        | under("cc", rcvd_bytes=2**23),
    ),
    (Frame(mrc.SACK, cc_type=5), {"mrc.sack.cc_type": 5, "mrc.cc.rcvd_bytes": None}),
    (
        Frame(mrc.SACK, pr=1, ack_offset=0x9001, cack_psn=5),
        under("sack", pr=1, probe_id=0x9001, ack_psn=None, ack_psn_offset=None),
    ),
    (
        Frame(mrc.NACK, **ECHO, psn=8, nack_psn=8, reason=11, vendor=3, cc_type=2, timestamp=77),
        under("nack", **ECHO, psn=8, reason=11, vendor_info=3, cc_type=2, timestamp=77)
        | {"mrc.nack.original_length": None, INFO: "NACK QP=0x000000 PSN=8 PSN_OOR_WINDOW"},
    ),
    (
        Frame(mrc.NACK, reason=2, cc_type=2, udp_length=4144),
        under("nack", reason=2, original_length=4144),
    ),
    (
        Frame(mrc.PROBE, **STAMP, probe_id=0x9001, vendor=4, spdcid=5, dpdcid=6),
        under("probe", **STAMP, id=0x9001, vendor_info=4, spdcid=5, dpdcid=6),
    ),
    (
        Frame(mrc.ENDPOINT_REQUEST, **STAMP, qp=2, psn=0x19001, vendor=4, port_mask=0x80000001),
        under("erth", **STAMP, op=0, vendor_info=4, port_mask=0x80000001)
        | {"mrc.endpoint_id": 0x9001},
    ),
    (Frame(mrc.ENDPOINT_REQUEST, qp=2, operation=1), under("erth", op=1)),
    (
        Frame(mrc.ENDPOINT_RESPONSE, qp=2, psn=3, operation=1, timestamp=0xBEEF),
        under("eeth", op=1, timestamp=0xBEEF)
        | {INFO: "Endpoint response QP=0x000002 Id=3 EV probe"},
    ),
]


def test_every_field_in_every_envelope(tshark):
    assert {frame.opcode for frame, _ in EVERY_HEADER} == set(mrc.STACKS)
    cases = []
    for envelope in ENVELOPES:
        for frame, fields in EVERY_HEADER:
            data = encode(replace(frame, **envelope))
            common = {"mrc.bth.opcode": frame.opcode, "mrc.icrc": int.from_bytes(data[-4:], "big")}
            cases.append((data, fields | common))
    assert_decodes(tshark, cases)


def test_trimmed_frames(tshark):
    common = {"mrc.trimmed": 1, "mrc.bth.psn": 7, "mrc.payload_length": 1024, "mrc.icrc": None}
    cases = []
    for envelope in ENVELOPES:
        frame = write(**envelope, timestamp=99)
        to_tseth = len(encode(frame)) - 4 - 1024 - 16
        for size, length in ((128, 4096), (to_tseth, None), (to_tseth + 5, None)):
            for dscp in (47, 46, 26):
                fields = common | {"mrc.tseth.timestamp": 99, "mrc.reth.dma_length": length}
                fields["mrc.trimmed_last_hop"] = 1 if dscp == 46 else None
                cases += [(trim(frame, size, dscp, rewrite), fields) for rewrite in (True, False)]
    assert_decodes(tshark, cases)


def test_preferences_name_the_trimmed_dscps(tshark):
    cases = [
        (encode(write(dscp=10)), {"mrc.trimmed": 1, "mrc.trimmed_last_hop": None}),
        (encode(write(dscp=11, **IPV6)), {"mrc.trimmed": 1, "mrc.trimmed_last_hop": 1}),
        (encode(write(dscp=47)), {}),
        (encode(write(dscp=46)), {}),
        (encode(Frame(mrc.ACK, dscp=10)), {}),
    ]
    assert_decodes(tshark, cases, "-omrc.trimmed_dscp:10", "-omrc.trimmed_last_hop_dscp:11")


@pytest.mark.parametrize("snap_length", [50, 60, 96])
def test_a_short_snapshot_is_neither_trimmed_nor_malformed(tshark, snap_length):
    cases = [(encode(frame), {"mrc": True}) for frame in (write(), Frame(mrc.SACK))]
    cases += [(encode(Frame(mrc.NACK, reason=1, udp_length=1072)), {"mrc": True})]
    assert_decodes(tshark, cases, snap_length=snap_length)


def test_malformed_frames(tshark):
    sack = Frame(mrc.SACK)
    faults = {
        "short": [
            encode(sack, b"\xdc"),
            encode(sack, mrc.transport_bytes(sack)[:-4]),
            encode(write(), mrc.transport_bytes(write())[:24]),
        ],
        "length": [
            encode(replace(sack, payload=bytes(4))),
            encode(replace(sack, udp_length=1072)),
            encode(Frame(mrc.NACK, reason=6, udp_length=1072)),
            encode(write(payload=bytes(5), pad=0)),
            encode(write(), mrc.transport_bytes(write(payload=b"", pad=3))[:-3]),
            encode(write(length=1000)),
            encode(write(mrc.ONLY)),
        ],
        "opcode": [
            encode(Frame(opcode)) for opcode in range(0xC0, 0xE0) if opcode not in mrc.STACKS
        ],
        "value": [
            encode(sack, b"\xdc\x01" + mrc.transport_bytes(sack)[2:]),
            encode(replace(sack, m=3)),
            encode(replace(sack, cack_psn=1)),
            encode(Frame(mrc.NACK, reason=3)),
            encode(Frame(mrc.NACK, reason=6, nack_psn=1)),
            *(encode(Frame(mrc.ACK, syndrome=syndrome)) for syndrome in (0x00, 0x20, 0x60)),
            encode(Frame(mrc.ENDPOINT_REQUEST, qp=3)),
            encode(Frame(mrc.ENDPOINT_RESPONSE, qp=2, operation=2)),
        ],
    }
    assert_decodes(
        tshark, [(data, {f"mrc.expert.{name}": True}) for name in faults for data in faults[name]]
    )


def test_no_length_raises_a_lua_error(tshark):
    capture = []
    for frame, _ in EVERY_HEADER:
        transport = mrc.transport_bytes(frame)
        for size in range(1, len(transport)):
            capture += [encode(frame, transport[:size]), trim(frame, 42 + size)]
            capture += [encode(replace(frame, udp_length=8 + size))]
    assert all(row for row in tshark(capture, ["mrc"]))


@pytest.mark.parametrize("options", [[], ["-oinfiniband.try_heuristic_first:FALSE"]])
def test_other_roce_still_goes_to_infiniband(tshark, options):
    ack = bytes.fromhex("1100ffff 00000022 00000007 1f000001")
    cnp = bytes.fromhex("8100ffff 40000022 00000000") + bytes(16)
    cases = [
        (encode(write(), ack), {"infiniband.bth.psn": 7, "infiniband.aeth.msn": 1, "mrc": None}),
        (encode(write(**IPV6), cnp), {"infiniband.bth.opcode": 0x81, "mrc": None}),
        (encode(write(), ack[:4]), {"_ws.malformed": True, "mrc": None}),
        (encode(write(port=4971), ack), {"infiniband": None, "mrc": None}),
        (encode(write()), {"infiniband": None, "mrc": True}),
    ]
    assert_decodes(tshark, cases, *options)


def test_filters_on_derived_fields_and_another_port(tshark):
    capture = [encode(Frame(mrc.SACK, port=5000, bitmap=1 << bit)) for bit in range(4)]
    options = ["-dudp.port==5000,mrc", "-Y", "mrc.sack.acked_psn == 2"]
    assert tshark(capture, ["frame.number"], *options) == [{"frame.number": 3}]


@needs_shared
def test_sample_exchange(tshark):
    def bth(opcode, qp, **others):
        return under("bth", opcode=opcode, dest_qp=qp, **others)

    message = {"mrc.reth.dma_length": 3072, "mrc.payload_length": 1024}
    exchange = [
        bth(0xC6, 0x22, psn=100, rtx=0) | message,
        bth(0xC7, 0x22, psn=101, rtx=0) | message | {"mrc.trimmed": 1},
        bth(0xDD, 0x11, psn=101) | under("nack", psn=101, reason=1, original_length=1072),
        bth(0xC9, 0x22, psn=102, ack_req=1) | message | {"mrc.immdt": True},
        bth(0xDC, 0x11, rtx=0)
        | under("sack", cack_psn=100, ack_psn_offset=2, ack_psn=102, m=1, bitmap=0b101)
        | under("sack", acked_psn=[100, 102], spdcid=0x11, dpdcid=0x22)
        | under("cc", ooo_count=1, rcvd_bytes=9),
        bth(0xC7, 0x22, psn=101, rtx=1) | message,
        bth(0xDC, 0x11, rtx=1)
        | under("sack", cack_psn=102, ack_psn_offset=-1, ack_psn=101)
        | under("cc", rcvd_bytes=14),
        bth(0xD1, 0x11, psn=102) | under("aeth", credits=0x1F),
        bth(0xDE, 0x22) | under("probe", id=9),
    ]
    capture = frames(SHARED / "reference/mrc-exchange.pcap")
    assert_decodes(tshark, list(zip(capture, 2 * exchange, strict=True)))
