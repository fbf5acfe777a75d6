"""Checks a capture of all that MRC's ports sent, from the start of each QP and in time order."""

from collections import defaultdict
from dataclasses import dataclass, field

import mrc_frames as mrc
from capture_check import frames
from mrc_qp_check import QpCheck

ENDPOINT_QP = 2
NAK_SYNDROMES = (0x61, 0x62, 0x63)  # Table 6-11 leaves out sequence errors and RNR


@dataclass
class Summary:
    qps: dict = field(default_factory=dict)  # by requester's address, responder's, and its QP
    frames: int = 0  # of MRC
    other_frames: int = 0
    endpoint_requests: int = 0
    endpoint_responses: int = 0

    def total(self, name):
        """The sum of one of QpSummary's counts."""
        first, *others = (getattr(qp, name) for qp in self.qps.values())
        return sum(others, first)


def check_values(frame):
    """The rules that need no other frame."""
    if frame.opcode in mrc.WRITES:
        assert not frame.tseth or frame.ftype == 1, "the TSETH's type is not 1"
        return
    assert not (frame.se or frame.migreq), "a control packet has SE or MigReq"  # Table 7-11
    if frame.opcode in (mrc.PROBE, mrc.ENDPOINT_REQUEST):
        assert frame.ftype <= 1, "the timestamp's type is reserved"
    else:
        assert not frame.tseth, "a response has the tseth bit"
    if frame.opcode == mrc.ACK and frame.syndrome >> 5:
        assert frame.syndrome in NAK_SYNDROMES, f"MRC has no syndrome {frame.syndrome:#x}"
    elif frame.opcode == mrc.ACK:
        assert frame.syndrome == 0x1F, "the credit field is not 0x1F"  # 6.4
    elif frame.opcode == mrc.SACK:
        assert frame.m != 3, "the path mark is reserved"
        assert frame.cc_type == 0, "a SACK's CC type is not 0"
        assert frame.pr or frame.psn == frame.cack_psn, "the BTH lacks the cumulative PSN"
    elif frame.opcode == mrc.NACK:
        assert frame.reason in mrc.NACK_REASONS, f"reason {frame.reason:#x} is reserved"
        assert frame.cc_type == 2, "a NACK's CC type is not 2"
        assert frame.psn == frame.nack_psn, "the BTH lacks the refused PSN"
    elif frame.opcode == mrc.PROBE:
        assert frame.dpdcid == frame.qp & 0xFFFF, "dpdcid is not the destination QP"
    else:
        assert frame.qp == ENDPOINT_QP, "an endpoint operation is not on QP 2"
        assert frame.operation <= 1, "the endpoint operation is reserved"


def peer_of(frame):
    """The low 16 bits of the sender's QP. The specification has spdcid and dpdcid both ways."""
    own = frame.qp & 0xFFFF
    assert own in (frame.spdcid, frame.dpdcid), "neither spdcid nor dpdcid is the BTH's QP"
    return frame.dpdcid if frame.spdcid == own else frame.spdcid


class CaptureCheck:
    def __init__(self, **settings):
        self.settings = settings
        self.summary = Summary()
        self.qps = defaultdict(dict)  # by the two addresses, and then by the responder's QP
        self.peers = {}  # see peer_of(); by the two addresses and the BTH's QP
        self.answered = {}  # the QpCheck that responses belong to, by the same key
        self.endpoint_requests = defaultdict(set)

    def learn_peer(self, frame):
        key, peer = (frame.source, frame.destination, frame.qp), peer_of(frame)
        assert self.peers.setdefault(key, peer) == peer, "spdcid or dpdcid changes"

    def requests_of(self, frame):
        qps = self.qps[frame.source, frame.destination]
        if frame.qp not in qps:
            qps[frame.qp] = QpCheck(**self.settings)
        return qps[frame.qp]

    def answered_by(self, frame):
        key = (frame.source, frame.destination, frame.qp)
        if key not in self.answered:
            peer = self.peers.get(key)
            # A transport ACK names only one QP: without any SACK, its PSN must tell the other.
            found = [
                qp
                for number, qp in self.qps[frame.destination, frame.source].items()
                if (qp.has_sent(frame.psn) if peer is None else number & 0xFFFF == peer)
                and qp not in self.answered.values()
            ]
            assert found, "it answers a QP that has sent no such request"
            self.answered[key] = found[0]
        return self.answered[key]

    def endpoint_request(self, frame):
        self.summary.endpoint_requests += 1
        key = (frame.source, frame.destination, frame.psn & 0xFFFF, frame.operation)
        self.endpoint_requests[key].add(frame.timestamp if frame.ftype else 0)

    def endpoint_response(self, frame):
        self.summary.endpoint_responses += 1
        key = (frame.destination, frame.source, frame.psn & 0xFFFF, frame.operation)
        assert key in self.endpoint_requests, "it answers no endpoint request"
        echoed = self.settings["service_time"] or frame.timestamp in self.endpoint_requests[key]
        assert echoed, "it echoes a timestamp that the request did not have"

    def add(self, frame):
        self.summary.frames += 1
        check_values(frame)
        match frame.opcode:
            case mrc.SACK:
                self.answered_by(frame).sack(frame)
            case mrc.NACK:
                self.answered_by(frame).nack(frame)
            case mrc.ACK:
                self.answered_by(frame).ack(frame)
            case mrc.PROBE:
                self.requests_of(frame).probe(frame)
            case mrc.ENDPOINT_REQUEST:
                self.endpoint_request(frame)
            case mrc.ENDPOINT_RESPONSE:
                self.endpoint_response(frame)
            case _:
                self.requests_of(frame).data(frame)

    def finish(self):
        for ends, qps in self.qps.items():
            for number, qp in qps.items():
                self.summary.qps[*ends, number] = qp.finish()
        return self.summary


def each_frame(path, action, opcodes, trimmed_dscps):
    """Acts on the frames with these opcodes, and returns how many others there are."""
    others = 0
    for number, data in enumerate(frames(path), 1):
        if mrc.mrc_opcode(data) not in opcodes:
            others += 1
            continue
        frame = None
        try:
            frame = mrc.decode(data, trimmed_dscps)
            action(frame)
        except AssertionError as error:
            what = f" ({frame.opcode:#x}, QP {frame.qp:#x}, PSN {frame.psn})" if frame else ""
            raise AssertionError(f"frame {number}{what}: {error}") from None
    return others


def check_capture(path, mtu=None, mpr=32, service_time=False, trimmed_dscps=mrc.TRIMMED_DSCPS):
    """Asserts the specification's rules, and returns a Summary.

    Without `mtu`, each QP's first full packet gives it. `mpr` is the window in 128 packets. With
    `service_time`, responders may change timestamps (7.5.5.8). A trimmed frame stands for its
    original if the capture lacks that. The capture may stop at any time: see QpSummary.complete.
    """
    check = CaptureCheck(mtu=mtu, mpr=mpr, service_time=service_time)
    # A transport ACK may come before the first frame that tells which QPs are connected.
    each_frame(path, check.learn_peer, (mrc.SACK, mrc.NACK), trimmed_dscps)
    check.summary.other_frames = each_frame(path, check.add, range(0xC0, 0xE0), trimmed_dscps)
    assert check.summary.frames, "the capture has no MRC frame"
    return check.finish()
