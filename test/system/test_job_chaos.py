"""Random training steps and traces, over RC or MRC: each byte arrives once or the run says why.

ROCEMU_CHAOS_SEEDS=FIRST:END chooses the seeds.
"""

import random

import pytest

import traces
from draws import draw_transport
from harness import total
from test_chaos import outcome, seeds
from test_mrc_chaos import assert_sound, assert_transfers_arrive_once

TABLES = "steps,qpairs,ports,drops,flows,data_chunk,switch_ports"
HIDDEN, FEED_FORWARD, VOCABULARY, LAYERS, EXPERTS = 64, 128, 256, 4, 4
DENSE = {
    "model_type": "llama",
    "hidden_size": HIDDEN,
    "intermediate_size": FEED_FORWARD,
    "num_attention_heads": 4,
    "num_hidden_layers": LAYERS,
    "vocab_size": VOCABULARY,
}
SPARSE = DENSE | {"model_type": "mixtral", "num_local_experts": EXPERTS, "num_experts_per_tok": 2}
NETWORK = 3 * HIDDEN * FEED_FORWARD
ATTENTION_AND_ENDS = LAYERS * (4 * HIDDEN + 2) * HIDDEN + (2 * VOCABULARY + 1) * HIDDEN


def draw_training(rocemu, draw):
    """Like each draw below, returns a command, its ranks, and the bytes that one step moves."""
    tp, pp, dp = draw.choice(
        [(1, 1, 2), (1, 1, 3), (1, 1, 4), (2, 1, 1), (1, 4, 1), (2, 1, 2), (1, 2, 4), (2, 2, 2)]
    )
    ep = 2 if dp % 2 == 0 and draw.random() < 0.4 else 1
    seq, batches = 8 * draw.randint(1, 64), draw.randint(1, 3)
    shard = draw.choice(["none", "optimizer", "full"])
    words = ["train", SPARSE if ep > 1 else DENSE, "--tp", tp, "--pp", pp, "--dp", dp, "--ep", ep]
    words += ["--seq", seq, "--micro-batches", batches, "--shard", shard]
    words += ["--tflops", draw.choice([0, 2, 400]), "--bucket", draw.choice(["64K", "4M"])]
    words += ["--skew", draw.choice([0, 1.5])]

    activations = dp * batches * 2 * seq * HIDDEN
    moved = activations * (4 * LAYERS * 2 * (tp - 1) + 2 * tp * (pp - 1))
    moved += activations * 4 * LAYERS * 2 * (ep - 1) // ep
    each_parameter = {"none": 2 * 4, "optimizer": 4 + 2, "full": batches * (2 + 2 + 4)}[shard]
    if ep > 1:
        moved += each_parameter * (dp - 1) * (ATTENTION_AND_ENDS + LAYERS * EXPERTS * HIDDEN)
        moved += each_parameter * (dp // ep - 1) * LAYERS * EXPERTS * NETWORK
    else:
        moved += each_parameter * (dp - 1) * (ATTENTION_AND_ENDS + LAYERS * NETWORK)
    return words, tp * pp * dp, moved


def draw_size(draw):
    return draw.randint(1, 1 << draw.randint(4, 19))


def draw_chakra(rocemu, draw):
    """All ranks follow one order, so none can wait for ever. Some calls do not hold a rank up."""
    ranks = draw.randint(2, 8)
    groups = {"0": range(ranks), "a": draw.sample(range(ranks), draw.randint(2, ranks))}
    nodes = [[traces.compute(0, draw.randint(0, 20))] for _ in range(ranks)]
    last, moved = [0] * ranks, 0
    for number in range(1, draw.randint(2, 12)):
        size = draw_size(draw)
        if draw.random() < 0.4:
            members = source, destination = draw.sample(range(ranks), 2)
            tag = draw.choice([0, number])
            nodes[source].append(traces.send(number, destination, size, [last[source]], tag))
            nodes[destination].append(
                traces.receive(number, source, size, [last[destination]], tag)
            )
            moved += size
        else:
            name, members = draw.choice([*groups.items()])
            n = len(members)
            kind, copies = draw.choice(
                [
                    (traces.ALL_REDUCE, 2),
                    (traces.ALL_GATHER, n),
                    (traces.REDUCE_SCATTER, 1),
                    (traces.ALL_TO_ALL, 1),
                    (traces.BROADCAST, 1),
                    (traces.GATHER, 1),
                ]
            )
            for rank in members:
                nodes[rank].append(
                    traces.collective(number, size, [last[rank]], kind, pg_name=name)
                )
            moved += copies * (n - 1) * size
        for rank in members:
            last[rank] = draw.choice([number, number, last[rank]])
    return ["replay", traces.save_chakra(rocemu.directory / "trace", *nodes)], ranks, moved


def draw_msccl(rocemu, draw):
    """On each channel, every rank sends chunks some hops round a ring."""
    ranks, chunk = draw.randint(2, 8), draw_size(draw)
    gpus, moved = [[] for _ in range(ranks)], 0
    for channel in range(draw.randint(1, 3)):
        stride, hops, count = draw.randrange(1, ranks), draw.randint(1, 4), draw.randint(1, 2)
        steps = [(kind, count, -1, -1) for kind in ["s", *["rcs"] * (hops - 1), "r"]]
        for rank, blocks in enumerate(gpus):
            peers = (rank + stride) % ranks, (rank - stride) % ranks
            blocks.append(traces.block(channel, steps, *peers, channel))
        moved += ranks * hops * count * chunk
    path = rocemu.directory / "schedule.xml"
    path.write_text(traces.msccl(2, *gpus))
    return ["replay", path, "-b", 2 * chunk], ranks, moved


def draw_simai(rocemu, draw):
    tp, dp = draw.choice([(1, 3), (2, 1), (2, 2), (2, 4), (4, 2)])
    copies = {"NONE": 0, "ALLREDUCE": 2, "ALLGATHER": 1, "REDUCESCATTER": 1, "ALLTOALL": 1}
    rows, moved = [], 0
    for _ in range(draw.randint(1, 4)):
        row = ""
        for members in (tp, tp, dp):
            kind, size = draw.choice([*copies]), draw_size(draw)
            row += f"{draw.randrange(9000)} {kind} {size} "
            moved += tp * dp // members * copies[kind] * (members - 1) * size
        rows.append(f"{row}100")
    path = rocemu.directory / "workload.txt"
    path.write_text(traces.simai(f"model_parallel_NPU_group: {tp} all_gpus: {tp * dp}", *rows))
    return ["replay", path], tp * dp, moved


DRAWS = [draw_training, draw_chakra, draw_training, draw_chakra, draw_msccl, draw_simai]


@pytest.mark.parametrize("seed", seeds(24))
def test_job_chaos(rocemu, seed):
    draw = random.Random(seed)
    words, ranks, moved = DRAWS[seed % len(DRAWS)](rocemu, draw)
    testbed, framing, flags = draw_transport(draw)
    steps = draw.randint(1, 2)
    words += [*flags, "--testbed", testbed, "--seed", seed, "-n", steps]
    words += ["--ports", draw.randint(2, ranks), "--qps", draw.choice([1, 1, 3])]
    has_hosts = ranks in (4, 6, 8) and draw.random() < 0.3
    words += ["--xpus-per-host", 2] if has_hosts else []
    result = outcome(rocemu, *words, "--threads", draw.choice([1, 1, 1, 2]), "--tables", TABLES)
    tables = result["tables"]
    assert_sound(result, testbed)
    sums = [row["network_bytes"] + row["interconnect_bytes"] for row in tables["steps"]]
    # Some algorithms for hosts relay bytes through a second XPU.
    assert all(each >= moved if has_hosts else each == moved for each in sums)
    if not result["errors"]:
        assert len(sums) == steps
        assert total(tables["flows"], "flow_size") == sum(sums)
        assert_transfers_arrive_once(tables, **framing)
