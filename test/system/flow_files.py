"""Files of HPCC and htsim, and what arithmetic says of a flow that is alone."""

from harness import fabric, total

# Ethernet, IPv4, UDP, BTH and ICRC; the FCS, the preamble and the gap.
FRAME_OVERHEAD = 14 + 20 + 8 + 12 + 4 + 4 + 20
RETH, AETH = 16, 4
ACK_BYTES = FRAME_OVERHEAD + AETH


def saved(rocemu, name, text):
    (rocemu.directory / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def hpcc_flows(*flows, priority=3):
    """Each flow is (source, destination, bytes, microseconds after the usual two seconds)."""
    lines = (f"{a} {b} {priority} 100 {size} {2 + us / 1e6:.9f}\n" for a, b, size, us in flows)
    return f"{len(flows)}\n{''.join(lines)}"


def matrix(nodes, flows, triggers=()):
    counts = [f"Nodes {nodes}", f"Connections {len(flows)}", f"Triggers {len(triggers)}"]
    return "\n".join([*counts, *flows, *(f"trigger id {t}" for t in triggers), ""])


def topology_file(rocemu, text, **settings):
    path = str(rocemu.directory / saved(rocemu, "topology.txt", text))
    return fabric(topology={"kind": "file", "path": path}, **settings)


def wire_frames(size, mtu=4096, message=128 << 10):
    """The bytes that each frame of a flow of WRITEs takes on a line."""
    for first in range(0, size, message):
        length = min(message, size - first)
        for at in range(0, length, mtu):
            payload = min(mtu, length - at)
            yield payload + -payload % 4 + FRAME_OVERHEAD + (RETH if at == 0 else 0)


def arrivals_us(frames, links):
    """Of frames of (bytes, when ready), through links of (Gb/s, us) that store and forward."""
    free = [0.0] * len(links)
    for size, ready in frames:
        at = ready
        for i, (gbps, _) in enumerate(links):
            at = free[i] = max(at, free[i]) + 8 * size / gbps / 1000
        yield at + sum(delay for _, delay in links)


def crossing_us(frames, links):
    return max(arrivals_us(((size, 0) for size in frames), links))


def alone_us(size, links=((400, 0.5), (400, 0.5)), mtu=4096, message=128 << 10):
    """The last frame of each message draws an ACK."""
    data = [*arrivals_us(((frame, 0) for frame in wire_frames(size, mtu, message)), links)]
    each = -(-message // mtu)
    acks = [(ACK_BYTES, at) for at in (*data[each - 1 : -1 : each], data[-1])]
    return max(arrivals_us(acks, links[::-1]))


def assert_counters_balance(tables):
    """For a run that lost nothing, with the tables `flow_times` and `ports`."""
    ports = tables["ports"]
    frames = sum(len([*wire_frames(row["bytes"])]) for row in tables["flow_times"])
    assert all("fct_us" in row for row in tables["flow_times"])
    assert total(ports, "roce_v2_data_frames_tx") == frames
    assert total(ports, "roce_v2_data_frames_rx") == frames
    assert total(ports, "roce_v2_ack_tx") == total(ports, "roce_v2_ack_rx") > 0
