"""Reads a capture with tshark and a plain CRC, neither of which shares code with rocemu."""

import struct
import subprocess
import sys
import zlib

from harness import SHARED

FIELDS = {
    "opcode": "infiniband.bth.opcode",
    "psn": "infiniband.bth.psn",
    "pad": "infiniband.bth.padcnt",
    "qp": "infiniband.bth.destqp",
    "udp_port": "udp.srcport",
    "vlan": "vlan.id",
    "ipv4": "ip.src",
    "ipv6": "ipv6.src",
    "ipv4_checksum": "ip.checksum.status",
    "icmpv6_checksum": "icmpv6.checksum.status",
    "arp": "arp.opcode",
    "malformed": "_ws.malformed",
}
CHECKSUM_GOOD = "1"


def frames(path):
    data = path.read_bytes()
    at = 24
    while at < len(data):
        (length,) = struct.unpack_from("<I", data, at + 8)
        yield data[at + 16 : at + 16 + length]
        at += 16 + length


def roce_packet(frame, ports=(4791,)):
    """The IP packet and its header's length, or None if the frame is not RoCEv2."""
    ip = frame[18:] if frame[12:14] == b"\x81\x00" else frame[14:]
    if ip[0] == 0x45:
        header, length, protocol = 20, int.from_bytes(ip[2:4], "big"), ip[9]
    elif ip[0] >> 4 == 6:
        header, length, protocol = 40, 40 + int.from_bytes(ip[4:6], "big"), ip[6]
    else:
        return None
    is_roce = protocol == 17 and int.from_bytes(ip[header + 2 : header + 4], "big") in ports
    return (ip[:length], header) if is_roce else None


def icrc(packet, udp):
    """The four bytes that should follow an IP packet whose UDP header is at that offset."""
    masked = bytearray(packet)
    for at in (*((1, 8, 10, 11) if udp == 20 else (1, 2, 3, 7)), udp + 6, udp + 7, udp + 12):
        masked[at] = 0xFF
    masked[0] |= 0x0F if udp == 40 else 0
    return zlib.crc32(b"\xff" * 8 + masked).to_bytes(4, "little")


def check_icrcs(path):
    """Returns how many RoCEv2 frames there are."""
    count = 0
    for number, frame in enumerate(frames(path), 1):
        assert len(frame) >= 60, f"frame {number} is a runt"
        if not (found := roce_packet(frame)):
            continue
        packet, udp = found
        assert packet[-4:] == icrc(packet[:-4], udp), f"frame {number} has a wrong ICRC"
        count += 1
    return count


def decode(path):
    # Payloads are zeros: no protocol above the transport is to be guessed from them.
    command = ["tshark", "-r", path, "-o", "ip.check_checksum:TRUE", "-T", "fields"]
    for protocol in (
        "rpcordma",
        "smb_direct",
        "iser",
        "nvme-rdma",
        "smc",
        "lnet",
        "infiniband_sdp",
    ):
        command += ["--disable-protocol", protocol]
    for field in FIELDS.values():
        command += ["-e", field]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [dict(zip(FIELDS, line.split("\t"), strict=True)) for line in lines]


def check_capture(path):
    """Checks every frame, and returns tshark's view of the RoCEv2 ones."""
    rows = decode(path)
    for number, row in enumerate(rows, 1):
        assert not row["malformed"], f"frame {number}: {row}"
        assert {row["ipv4_checksum"], row["icmpv6_checksum"]} <= {"", CHECKSUM_GOOD}
        assert row["opcode"] or row["arp"] or row["icmpv6_checksum"], f"frame {number}: {row}"
    roce = [row for row in rows if row["opcode"]]
    assert check_icrcs(path) == len(roce) > 0
    if SHARED.is_dir():
        subprocess.run([sys.executable, SHARED / "tools/wirecheck", path], check=True)
    return roce
