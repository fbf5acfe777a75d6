"""Builds and reads frames of MRC 1.0 from its specification's tables, with no code of rocemu's."""

import socket
import struct
from dataclasses import dataclass

from capture_check import icrc, roce_packet

PORTS = (4791, 4971)
TRIMMED_DSCPS = (47, 46)

FIRST, MIDDLE, LAST, LAST_IMMEDIATE, ONLY, ONLY_IMMEDIATE = WRITES = range(0xC6, 0xCC)
ACK, ENDPOINT_REQUEST, ENDPOINT_RESPONSE, SACK, NACK, PROBE = 0xD1, 0xD8, 0xD9, 0xDC, 0xDD, 0xDE

NACK_REASONS = {
    0x01: "trimmed",
    0x02: "trimmed_lasthop",
    0x06: "no_bitmap",
    0x07: "no_pkt_buffer",
    0x0A: "no_resource",
    0x0B: "psn_oor_window",
    0x19: "unexp_event",
}
TRIM_REASONS = (0x01, 0x02)


class Header:
    """Fields as "name:bits" in wire order. A "_" is reserved, and a "-" means signed."""

    def __init__(self, name, layout):
        widths = [(word.split(":")[0], int(word.split(":")[1])) for word in layout.split()]
        shift = sum(abs(bits) for _, bits in widths)
        self.name, self.size, self.fields, self.reserved = name, shift // 8, [], 0
        for field, bits in widths:
            shift -= abs(bits)
            mask = (1 << abs(bits)) - 1
            if field == "_":
                self.reserved |= mask << shift
            else:
                self.fields.append((field, shift, mask, (mask + 1) // 2 if bits < 0 else 0))

    def pack(self, values):
        number = sum((values[field] & mask) << shift for field, shift, mask, _ in self.fields)
        return number.to_bytes(self.size, "big")

    def unpack(self, data, at, values):
        number = int.from_bytes(data[at : at + self.size], "big")
        assert not number & self.reserved, f"the {self.name} has reserved bits set"
        for field, shift, mask, sign in self.fields:
            values[field] = ((number >> shift & mask) ^ sign) - sign


STAMP = "timestamp:16 tsr:1 _:11 ftype:4"
BTH = Header(
    "BTH",
    "opcode:8 se:1 migreq:1 pad:2 _:4 pkey:16 _:8 qp:24 ack_req:1 _:1 rtx:1 tseth:1 _:4 psn:24",
)
METH = Header("METH", "rqmsn:16 msn:16")
TSETH = Header("TSETH", STAMP)
RETH = Header("RETH", "address:64 rkey:32 length:32")
IMMDT = Header("ImmDt", "immediate:32")
AETH = Header("AETH", "syndrome:8 msn:24")
SETH = Header(
    "SETH",
    "_:9 m:2 _:3 pr:1 _:1 ack_offset:-16 entropy:32 spdcid:16 dpdcid:16 _:8 cack_psn:24"
    " cc_type:4 _:4 mpr:8 sack_offset:-16 bitmap:64",
)
CC_STATE = Header("CC state", "timestamp:16 _:1 ooo_count:15 restore:1 penalty:7 received:24")
NETH = Header(
    "NETH",
    "_:16 reason:8 vendor:8 entropy:32 spdcid:16 dpdcid:16 _:8 nack_psn:24"
    " cc_type:4 _:12 timestamp:16",
)
PETH = Header("PETH", f"_:24 vendor:8 probe_id:16 _:16 spdcid:16 dpdcid:16 {STAMP}")
ERTH = Header("ERTH", f"_:14 operation:2 _:8 vendor:8 port_mask:32 _:32 {STAMP}")
# Table 7-23 is 18 bits short of whole words. They are taken to complete the first.
EETH = Header("EETH", "_:12 operation:2 _:18 _:192 timestamp:16 _:48")

# Table 6-2.
STACKS = {
    **dict.fromkeys((FIRST, MIDDLE, LAST, ONLY), (METH, RETH)),
    **dict.fromkeys((LAST_IMMEDIATE, ONLY_IMMEDIATE), (METH, RETH, IMMDT)),
    ACK: (AETH,),
    ENDPOINT_REQUEST: (ERTH,),
    ENDPOINT_RESPONSE: (EETH,),
    SACK: (SETH, CC_STATE),
    NACK: (NETH,),
    PROBE: (PETH,),
}


@dataclass
class Frame:
    """Every field of every header. Those that the opcode lacks are ignored."""

    opcode: int
    # Ethernet, IP and UDP.
    source_mac: bytes = b"\x02\0\0\0\0\x01"
    destination_mac: bytes = b"\x02\0\0\0\0\x02"
    vlan: int | None = None  # the whole tag, with its priority
    source: str = "192.0.2.1"
    destination: str = "192.0.2.2"
    dscp: int = 0
    ecn: int = 0
    flow_label: int = 0
    source_port: int = 0xC000
    port: int = 4791
    udp_length: int | None = None  # None stands for the true one
    # BTH.
    se: int = 0
    migreq: int = 0
    pad: int | None = None  # None stands for what the payload needs
    pkey: int = 0xFFFF
    qp: int = 0
    ack_req: int = 0
    rtx: int = 0
    tseth: int = 0
    psn: int = 0
    # Requests.
    rqmsn: int = 0
    msn: int = 0
    timestamp: int = 0
    tsr: int = 0
    ftype: int = 1
    address: int = 0
    rkey: int = 0
    length: int = 0
    immediate: int = 0
    payload: bytes = b""
    probe_id: int = 0
    operation: int = 0
    port_mask: int = 0
    # Responses.
    syndrome: int = 0x1F
    m: int = 0
    pr: int = 0
    ack_offset: int = 0
    entropy: int = 0
    spdcid: int = 0
    dpdcid: int = 0
    cack_psn: int = 0
    cc_type: int = 0
    mpr: int = 0
    sack_offset: int = 0
    bitmap: int = 0
    ooo_count: int = 0
    restore: int = 0
    penalty: int = 0
    received: int = 0  # in 256 bytes
    reason: int = 0
    vendor: int = 0
    nack_psn: int = 0
    # Set by decode(), which leaves out the payload of a trimmed frame and the headers that it lost.
    trimmed: bool = False
    whole_headers: bool = True

    @property
    def headers(self):
        stack = STACKS.get(self.opcode, ())
        if self.tseth and self.opcode in WRITES:
            return (BTH, METH, TSETH, *stack[1:])
        return (BTH, *stack)

    @property
    def own_entropy(self):
        """What a SACK or NACK of this frame echoes."""
        return self.source_port << 16 | self.flow_label & 0xFFFF


def ipv4_checksum(header):
    total = sum(struct.unpack("!10H", header))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return total ^ 0xFFFF


def ip_header(frame, payload_length):
    traffic_class = frame.dscp << 2 | frame.ecn
    family = socket.AF_INET6 if ":" in frame.source else socket.AF_INET
    addresses = b"".join(socket.inet_pton(family, end) for end in (frame.source, frame.destination))
    if family == socket.AF_INET6:
        first = 6 << 28 | traffic_class << 20 | frame.flow_label
        return struct.pack("!IHBB", first, payload_length, 17, 64) + addresses
    start = struct.pack("!BBHHHBB", 0x45, traffic_class, 20 + payload_length, 0, 0x4000, 64, 17)
    return start + ipv4_checksum(start + bytes(2) + addresses).to_bytes(2, "big") + addresses


def ethernet_header(frame):
    tag = b"" if frame.vlan is None else struct.pack("!HH", 0x8100, frame.vlan)
    ethertype = b"\x86\xdd" if ":" in frame.source else b"\x08\x00"
    return frame.destination_mac + frame.source_mac + tag + ethertype


def transport_bytes(frame):
    """From the BTH to the padding."""
    values = vars(frame) | ({"pad": -len(frame.payload) % 4} if frame.pad is None else {})
    headers = b"".join(header.pack(values) for header in frame.headers)
    return headers + frame.payload + bytes(values["pad"])


def encode(frame, transport=None):
    """The frame without its FCS. `transport` replaces what lies between UDP header and ICRC."""
    transport = transport_bytes(frame) if transport is None else transport
    length = 8 + len(transport) + 4
    ip = ip_header(frame, length)
    udp = struct.pack("!4H", frame.source_port, frame.port, frame.udp_length or length, 0)
    packet = ip + udp + transport
    trailer = icrc(packet, len(ip)) if len(transport) >= BTH.size else bytes(4)
    return (ethernet_header(frame) + packet + trailer).ljust(60, b"\0")


def trim(frame, size=128, dscp=47, rewrite_ip_length=True):
    """The bytes that a switch leaves of a frame. The UDP length stays."""
    whole, ethernet = encode(frame), ethernet_header(frame)
    udp = len(ethernet) + len(ip_header(frame, 0))
    marked = Frame(**vars(frame) | {"dscp": dscp})
    length = min(size, len(whole)) if rewrite_ip_length else len(whole)
    return ethernet + ip_header(marked, length - udp) + whole[udp:size]


def mrc_opcode(data):
    """None unless these bytes are an MRC frame."""
    packet, udp = roce_packet(data, PORTS) or (b"", 0)
    return packet[udp + 8] if len(packet) > udp + 8 and packet[udp + 8] >> 5 == 0b110 else None


def decode_envelope(data, packet, udp):
    """The fields of Ethernet, IP and UDP, and the length that the IP header gives its packet."""
    tagged = data[12:14] == b"\x81\x00"
    values = {"destination_mac": data[:6], "source_mac": data[6:12]}
    values["vlan"] = int.from_bytes(data[14:16], "big") if tagged else None
    if udp == 20:
        assert ipv4_checksum(packet[:20]) == 0, "the IPv4 checksum is wrong"
        traffic_class, length, fragment = struct.unpack_from("!xBH2xH", packet)
        assert fragment == 0x4000, "RoCEv2 sets Don't Fragment, and is never a fragment"
        ethertype, family, ends = b"\x08\x00", socket.AF_INET, (packet[12:16], packet[16:20])
    else:
        first, length = struct.unpack_from("!IH", packet)
        traffic_class, length = first >> 20 & 0xFF, 40 + length
        values["flow_label"] = first & 0xFFFFF
        ethertype, family, ends = b"\x86\xdd", socket.AF_INET6, (packet[8:24], packet[24:40])
    start = 18 if tagged else 14
    assert data[start - 2 : start] == ethertype, "the EtherType is not that of the IP version"
    assert len(data) >= 60, "the frame is a runt"
    assert len(data) <= max(start + length, start + 46), "bytes follow the IP packet"
    values["source"], values["destination"] = (socket.inet_ntop(family, end) for end in ends)
    values["dscp"], values["ecn"] = divmod(traffic_class, 4)
    *fields, checksum = struct.unpack_from("!4H", packet, udp)
    values["source_port"], values["port"], values["udp_length"] = fields
    assert checksum == 0, "the UDP checksum is not zero"
    return values, length


def decode(data, trimmed_dscps=TRIMMED_DSCPS):
    """Asserts that lengths, checksums and reserved bits are right. None if it is not MRC."""
    if (opcode := mrc_opcode(data)) is None:
        return None
    assert opcode in STACKS, f"opcode {opcode:#x} is not defined"
    packet, udp = roce_packet(data, PORTS)
    envelope, ip_length = decode_envelope(data, packet, udp)
    frame = Frame(opcode, **envelope)
    frame.trimmed = opcode in WRITES and frame.dscp in trimmed_dscps
    at = udp + 8
    assert at + BTH.size <= len(packet), "the frame ends within its BTH"
    BTH.unpack(packet, at, vars(frame))
    at += BTH.size
    for header in frame.headers[1:]:
        if at + header.size > len(packet) - (0 if frame.trimmed else 4):
            assert frame.trimmed and header in (RETH, IMMDT), f"the {header.name} is cut short"
            frame.whole_headers = False
            break
        header.unpack(packet, at, vars(frame))
        at += header.size

    if frame.trimmed:
        original = udp + frame.udp_length
        assert len(packet) <= original, "the UDP length is less than what was left"
        assert ip_length in (len(packet), original), "the IP length is neither old nor new"
        return frame
    assert ip_length == len(packet), "the IP length exceeds the frame"
    if not (opcode == NACK and frame.reason in TRIM_REASONS):  # 7.5.5.6
        assert frame.udp_length == len(packet) - udp, "the UDP length disagrees with the IP length"
    assert packet[-4:] == icrc(packet[:-4], udp), "the ICRC is wrong"
    rest = len(packet) - 4 - at
    assert opcode in WRITES or not rest, "a control packet has a payload"
    assert rest % 4 == 0 and frame.pad <= rest, "the pad count does not fit the payload"
    frame.payload = packet[at : at + rest - frame.pad]
    return frame


def pcap(frames, snap_length=65535):
    """A capture file's bytes, from those of frames, which are a microsecond apart."""
    records = [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap_length, 1)]
    for number, data in enumerate(frames):
        kept = data[:snap_length]
        records += [struct.pack("<4I", *divmod(number, 10**6), len(kept), len(data)), kept]
    return b"".join(records)
