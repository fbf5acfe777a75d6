"""The rules of MRC 1.0 for one direction of one QP: its requests, and the answers to them.

PSNs are unwrapped here, so that they compare as plain numbers.
"""

import zlib
from collections import Counter
from dataclasses import dataclass, field

import mrc_frames as mrc

PSN_SPACE = 1 << 24
MTUS = (256, 512, 1024, 2048, 4096)
NOMINAL_HEADER = 40  # 8.3.1
STARTS = (mrc.FIRST, mrc.ONLY, mrc.ONLY_IMMEDIATE)
IMMEDIATES = (mrc.LAST_IMMEDIATE, mrc.ONLY_IMMEDIATE)
UNFINISHED = (mrc.FIRST, mrc.MIDDLE)


@dataclass
class QpSummary:
    data_frames: int = 0  # with the retransmissions
    retransmissions: int = 0
    sacks: int = 0
    nacks: Counter = field(default_factory=Counter)  # by the names in NACK_REASONS
    probes: int = 0
    acks: int = 0
    naks: int = 0  # of the transport
    messages: int = 0  # whose every packet was sent
    payload_bytes: int = 0  # without the retransmissions
    source_ports: Counter = field(default_factory=Counter)  # of data frames
    complete: bool = False  # no message is half sent, and a transport ACK covers the last


@dataclass(slots=True)
class Packet:
    opcode: int
    msn: int
    rqmsn: int
    size: int
    nominal_size: int
    # These are unknown while the capture has shown the packet only trimmed.
    reth: tuple | None = None
    content: tuple | None = None
    # The UDP length of each transmission, by what an answer to it would echo.
    transmissions: dict = field(default_factory=dict)


def distance(later, earlier):
    """Signed, between counters of 24 bits."""
    return (later - earlier + PSN_SPACE // 2) % PSN_SPACE - PSN_SPACE // 2


def units(size):
    return -(-size // 256)


class QpCheck:
    def __init__(self, mtu, mpr, service_time):
        self.mtu, self.mpr, self.service_time = mtu, mpr, service_time
        self.summary = QpSummary()
        self.packets = {}
        self.probes = {}  # what an answer may echo, by probe identifier
        self.first = self.next = None
        self.sacked = self.acked = None  # the cumulative PSNs of SACKs and of transport ACKs
        self.held = 0  # bit n: a SACK has reported PSN sacked + 1 + n
        self.received = 0
        self.largest = 0
        self.totals = []  # nominal bytes and whole messages before each PSN
        self.message = None  # the first packet of an unfinished message
        self.message_bytes = 0
        self.last_msn = self.last_rqmsn = None

    def unwrap(self, psn):
        return self.next + distance(psn, self.next)

    def has_sent(self, psn):
        return self.first is not None and self.unwrap(psn) in self.packets

    def echo(self, entropy, rtx, timestamp):
        return entropy, rtx, None if self.service_time else timestamp

    def data(self, frame):
        if self.first is None:
            self.first = self.next = frame.psn
            self.sacked = self.acked = frame.psn - 1
            self.totals.append((0, 0))
        psn = self.unwrap(frame.psn)
        echo = self.echo(frame.own_entropy, frame.rtx, frame.timestamp)
        headers = sum(header.size for header in frame.headers)
        size = frame.udp_length - 8 - headers - frame.pad - 4
        is_new = psn not in self.packets
        if is_new:
            assert not frame.rtx, "a first transmission has rtx"
            assert psn == self.next, f"PSN {self.next % PSN_SPACE} was skipped"
            nominal = frame.udp_length + NOMINAL_HEADER
            self.packets[psn] = Packet(frame.opcode, frame.msn, frame.rqmsn, size, nominal)
        packet = self.packets[psn]
        self.compare(packet, frame, size)
        if frame.trimmed and echo in packet.transmissions:
            return  # the remains of a frame that was captured whole
        assert is_new or frame.rtx, "a PSN is sent again without rtx"
        # The requester cannot know more than the responder has said (7.5.4).
        limit = max(self.sacked, self.acked) + 128 * self.mpr
        assert psn <= limit, f"the PSN is beyond the window, which ends at {limit % PSN_SPACE}"
        packet.transmissions[echo] = frame.udp_length
        if is_new:
            self.extend(packet)
        self.summary.data_frames += 1
        self.summary.retransmissions += frame.rtx
        self.summary.source_ports[frame.source_port] += 1

    @staticmethod
    def compare(packet, frame, size):
        """Every frame with a PSN says the same, as far as trimming has left it."""
        same = (packet.opcode, packet.msn, packet.size) == (frame.opcode, frame.msn, size)
        if frame.whole_headers:
            reth = (frame.address, frame.rkey, frame.length)
            packet.reth = packet.reth or reth
            same &= packet.reth == reth
        if not frame.trimmed:
            content = (frame.immediate, zlib.crc32(frame.payload))
            packet.content = packet.content or content
            same &= packet.content == content
        assert same and packet.rqmsn == frame.rqmsn, "a PSN is sent again with other content"

    def extend(self, packet):
        """Adds the next PSN to its message."""
        if packet.opcode in STARTS:
            assert not self.message, "a message starts within another"
            if self.last_msn is not None:
                assert packet.msn == (self.last_msn + 1) & 0xFFFF, "the MSN does not step by one"
            self.message, self.message_bytes, self.last_msn = packet, 0, packet.msn
        assert self.message, "a message has no first packet"
        assert packet.msn == self.message.msn, "the MSN changes within a message"
        self.check_size(packet)
        self.check_reth(packet)
        if packet.opcode in IMMEDIATES:
            self.check_rqmsn(packet)
        self.message_bytes += packet.size
        if packet.opcode not in UNFINISHED:
            self.message = None
            self.summary.messages += 1
        self.summary.payload_bytes += packet.size
        self.largest = max(self.largest, packet.nominal_size)
        self.totals.append((self.totals[-1][0] + packet.nominal_size, self.summary.messages))
        self.next += 1

    def check_size(self, packet):
        """Table 6-14."""
        if packet.opcode in UNFINISHED:
            if self.mtu is None:
                assert packet.size in MTUS, f"a payload of {packet.size} bytes is no MTU"
                self.mtu = packet.size
            assert packet.size == self.mtu, "a First or Middle packet does not fill the MTU"
        assert packet.size <= (self.mtu or MTUS[-1]), "the payload exceeds the MTU"
        assert packet.size or packet.opcode in STARTS, "a Last packet is empty"

    def check_reth(self, packet):
        """6.2.2.2: together these put each byte of the message in exactly one packet."""
        if not (packet.reth and self.message.reth):
            return
        (address, rkey, length), start = packet.reth, self.message.reth
        expected = (start[0] + self.message_bytes) % (1 << 64)
        assert address == expected, "the address does not step by the MTU"
        assert (rkey, length) == start[1:], "the key or length changes within a message"
        end = self.message_bytes + packet.size
        covered = end < length if packet.opcode in UNFINISHED else end == length
        assert covered, f"the packets cover {end} bytes of a message of {length}"

    def check_rqmsn(self, last):
        """Table 6-9. Only a message's last packet shows that its RQMSN means something."""
        psn = self.next
        while self.packets[psn] is not self.message:
            psn -= 1
            assert self.packets[psn].rqmsn == last.rqmsn, "the RQMSN changes within a message"
        if self.last_rqmsn is not None:
            assert last.rqmsn == (self.last_rqmsn + 1) & 0xFFFF, "the RQMSN does not step by one"
        self.last_rqmsn = last.rqmsn

    def probe(self, frame):
        self.summary.probes += 1
        echo = self.echo(frame.own_entropy, frame.rtx, frame.timestamp if frame.ftype else 0)
        self.probes.setdefault(frame.probe_id, set()).add(echo)

    def check_echo(self, frame, candidates):
        echo = self.echo(frame.entropy, frame.rtx, frame.timestamp)
        assert echo in candidates, (
            f"it echoes {echo} as entropy, rtx and timestamp, but {list(candidates)} were sent"
        )
        return echo

    def named(self, psn):
        assert self.has_sent(psn), f"it names PSN {psn % PSN_SPACE}, which was not sent"
        return self.packets[self.unwrap(psn)]

    def cumulative(self, psn, previous):
        psn = self.unwrap(psn)
        assert psn >= previous, "the cumulative PSN goes back"
        assert psn < self.next, "the cumulative PSN was not sent"
        return psn

    def sack(self, frame):
        self.summary.sacks += 1
        self.mpr = max(self.mpr, frame.mpr)  # the requester may never hear of a smaller one
        if frame.pr:
            probe_id = frame.ack_offset & 0xFFFF
            assert probe_id in self.probes, f"it answers probe {probe_id}, which was not sent"
            self.check_echo(frame, self.probes[probe_id])
        else:
            self.check_echo(frame, self.named(frame.cack_psn + frame.ack_offset).transmissions)
        if self.first is None:
            assert not (frame.ooo_count or frame.received), "it reports data before any was sent"
            return
        cumulative = self.cumulative(frame.cack_psn, self.sacked)
        self.held >>= cumulative - self.sacked
        self.sacked = cumulative
        self.check_bitmap(frame)
        self.check_received(frame)

    def check_bitmap(self, frame):
        """Table 7-15 and 7.5.2.2. The masks here start at the PSN after the cumulative one."""
        shift = frame.sack_offset - 1
        ones, span = (
            bits << shift if shift >= 0 else bits >> -shift for bits in (frame.bitmap, 2**64 - 1)
        )
        sent = (1 << self.next - self.sacked - 1) - 1
        assert not ones & ~sent, "the bitmap names a PSN that was not sent"
        assert not ones & 1, "the bitmap names the PSN after the cumulative one"
        assert not self.held & span & ~ones, "the bitmap takes back a PSN"
        base = self.sacked + frame.sack_offset
        for psn in range(max(base, self.first), min(base + 63, self.sacked) + 1):
            assert frame.bitmap >> psn - base & 1, "the bitmap denies a cumulative PSN"
        self.held |= ones
        least, most = self.held.bit_count(), (sent & ~1 & (ones | ~span)).bit_count()
        assert least <= frame.ooo_count <= most, (
            f"the out-of-order count is {frame.ooo_count}, not {least} to {most}"
        )

    def check_received(self, frame):
        """8.3.1. Each PSN counts once, so the figure is exact when nothing is out of order."""
        step = distance(frame.received, self.received)
        assert step >= 0, "the received bytes go back"
        self.received += step
        in_order = self.totals[self.sacked + 1 - self.first][0]
        smallest = 8 + mrc.BTH.size + mrc.METH.size + mrc.RETH.size + 4 + NOMINAL_HEADER
        least = units(in_order + frame.ooo_count * smallest)
        most = units(min(in_order + frame.ooo_count * self.largest, self.totals[-1][0]))
        assert least <= self.received <= most, (
            f"the received bytes are {self.received} units, not {least} to {most}"
        )

    def nack(self, frame):
        self.summary.nacks[mrc.NACK_REASONS[frame.reason]] += 1
        transmissions = self.named(frame.nack_psn).transmissions
        echo = self.check_echo(frame, transmissions)
        if frame.reason in mrc.TRIM_REASONS:
            assert frame.udp_length == transmissions[echo], "the UDP length is not the original's"

    def ack(self, frame):
        if frame.syndrome >> 5:
            self.summary.naks += 1
            assert self.has_sent(frame.psn) or self.has_sent(frame.psn + 1), "its PSN was not sent"
            return
        self.summary.acks += 1
        assert self.first is not None, "it acknowledges data before any was sent"
        self.acked = self.cumulative(frame.psn, self.acked)
        messages = self.totals[self.acked + 1 - self.first][1]
        assert frame.msn == messages % PSN_SPACE, f"the AETH's MSN is not {messages}"

    def finish(self):
        idle = self.first is None or self.acked == self.next - 1
        self.summary.complete = idle and not self.message
        return self.summary
