"""Builds configs of stateless flows, and reads the frames that they send."""

import struct
import subprocess

from harness import fabric

TOPOLOGY = {"kind": "cable"}
CABLE = fabric(topology=TOPOLOGY)
LINE_GBPS = 100


def value(number):
    return {"value": number}


def counter(start, step, count, way="increment"):
    return {way: {"start": start, "step": step, "count": count}}


def packet(*headers):
    """Each header is its name, or its name and its fields."""
    return [{"choice": h} if isinstance(h, str) else {h[0]: h[1]} for h in headers]


def flow(name, *headers, frames=10, size=128, **more):
    """From port a to port b."""
    return {
        "name": name,
        "tx_rx": {"port": {"tx_name": "a", "rx_names": ["b"]}},
        "packet": packet(*(headers or ("ethernet", "ipv4", "udp"))),
        "size": {"fixed": size} if isinstance(size, int) else size,
        "rate": {"percentage": 1},
        "duration": {"fixed_packets": {"packets": frames}},
    } | more


def config(*flows, ports="ab", **more):
    return {
        "ports": [{"name": name} for name in ports],
        "layer1": [{"name": "l", "port_names": list(ports), "speed": f"speed_{LINE_GBPS}_gbps"}],
        "flows": list(flows),
    } | more


def device(number, port, **ethernet):
    """Its address, named ipNUMBER, is 198.18.0.NUMBER, and its MAC ends with NUMBER too."""
    address = {"name": f"ip{number}", "address": f"198.18.0.{number}", "gateway": "198.18.0.254"}
    interface = {
        "name": f"e{number}",
        "mac": f"02:00:00:00:00:{number:02x}",
        "connection": {"port_name": port},
        "ipv4_addresses": [address],
    }
    return {"name": f"d{number}", "ethernets": [interface | ethernet]}


def between(senders, receivers, **more):
    names = {"tx_names": [f"ip{n}" for n in senders], "rx_names": [f"ip{n}" for n in receivers]}
    return {"device": names | more}


def records(pcap):
    """The time in nanoseconds, the bytes and the whole length of each frame."""
    at = 24
    while at < len(pcap):
        seconds, nanoseconds, kept, length = struct.unpack_from("<IIII", pcap, at)
        yield seconds * 10**9 + nanoseconds, pcap[at + 16 : at + 16 + kept], length
        at += 16 + kept


def send(rocemu, what, *words, testbed=CABLE):
    """The run's JSON, and a capture of all that was sent."""
    path = rocemu.directory / f"sent-{next(rocemu.numbers)}.pcap"
    tables = "raw_flows,metric_tags"
    run = rocemu.json("run", what, "--testbed", testbed, "--pcap", path, "--tables", tables, *words)
    return run, path.read_bytes()


def dissect(capture, *fields, options=()):
    """What tshark finds in each frame, with all checksums checked."""
    checks = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "udp", "tcp")]
    line = ["tshark", "-r-", "-otcp.analyze_sequence_numbers:FALSE", *checks, *options, "-Tfields"]
    line += [f"-e{field}" for field in fields]
    done = subprocess.run(line, input=capture, capture_output=True, timeout=120, check=True)
    rows = done.stdout.decode().splitlines()
    return [dict(zip(fields, row.split("\t"), strict=True)) for row in rows]
