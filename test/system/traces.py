"""Writes Chakra traces, MSCCL schedules and SimAI workloads, from the formats' descriptions."""

import gzip

METADATA, LOAD, COMPUTE, SEND, RECEIVE, COLLECTIVE = 1, 2, 4, 5, 6, 7
ALL_REDUCE, REDUCE, ALL_GATHER, GATHER, SCATTER, BROADCAST, ALL_TO_ALL, REDUCE_SCATTER = range(8)
BARRIER = 9
INT64, STRING = 9, 29


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def sized(data):
    return varint(len(data)) + data


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + sized(value.encode() if isinstance(value, str) else value)


def attribute(name, value):
    """A value in bytes is a whole field, for the types other than these two."""
    if not isinstance(value, bytes):
        value = field(STRING if isinstance(value, str) else INT64, value)
    return field(1, name) + value


def node(number, kind, after=(), us=0, extra=b"", **attributes):
    message = (field(1, number) if number else b"") + field(3, kind) + field(7, us) + extra
    message += field(5, b"".join(map(varint, after)))
    return message + b"".join(field(10, attribute(*item)) for item in attributes.items())


def compute(number, us, after=(), **attributes):
    return node(number, COMPUTE, after, us, **attributes)


def collective(number, size, after=(), kind=ALL_REDUCE, **attributes):
    return node(number, COLLECTIVE, after, comm_type=kind, comm_size=size, **attributes)


def send(number, to, size, after=(), tag=0):
    return node(number, SEND, after, comm_dst=to, comm_size=size, comm_tag=tag)


def receive(number, source, size, after=(), tag=0):
    return node(number, RECEIVE, after, comm_src=source, comm_size=size, comm_tag=tag)


def chakra(nodes, schema="1.0.1"):
    return b"".join(map(sized, [field(2, attribute("schema", schema)), *nodes]))


def save_chakra(folder, *ranks, gzipped=False, **header):
    folder.mkdir(exist_ok=True)
    for rank, nodes in enumerate(ranks):
        data = chakra(nodes, **header)
        path = folder / f"run.{rank}.et{'.gz' if gzipped else ''}"
        path.write_bytes(gzip.compress(data) if gzipped else data)
    return folder


def block(number, steps, to=-1, source=-1, channel=0):
    """A step is its type, or that with its chunks and the block and step that it waits for."""
    lines = [f'<tb id="{number}" send="{to}" recv="{source}" chan="{channel}">']
    for place, step in enumerate(steps):
        kind, count, awaited, at = (step, 1, -1, -1) if isinstance(step, str) else step
        lines.append(
            f'<step s="{place}" type="{kind}" cnt="{count}" depid="{awaited}" deps="{at}"/>'
        )
    return "\n".join([*lines, "</tb>"])


def msccl(chunks, *gpus):
    parts = ["\n".join([f'<gpu id="{i}">', *blocks, "</gpu>"]) for i, blocks in enumerate(gpus)]
    return "\n".join([f'<algo ngpus="{len(gpus)}" nchunksperloop="{chunks}">', *parts, "</algo>\n"])


def simai(settings, *rows):
    lines = [f"HYBRID_TRANSFORMER_FWD_IN_BCKWD {settings}", str(len(rows))]
    return "\n".join([*lines, *("\t".join(["layer", "-1", *row.split()]) for row in rows), ""])
