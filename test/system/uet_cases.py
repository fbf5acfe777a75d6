"""The experiments of the Ultra Ethernet Consortium's simulator, set up for rocemu.

The figures are those of ultraethernet/uet-htsim at commit 40ccb05: the least and the greatest time
of the last flow over five seeds, in microseconds.
"""

from dataclasses import dataclass, field

HOSTS, LEAVES, SPINES = 32, 4, 8
FLOW_BYTES, MTU = 4 << 20, 4096
# What a full frame takes of the line besides its payload, there and here.
THEIR_OVERHEAD, OUR_OVERHEAD = 64, 102
TRIM_BYTES, DROP_BYTES = 420_160, 2_100_800
KMIN_BYTES, KMAX_BYTES = 87_360, 336_960


def with_slow_spine():
    leaves, spines = [f"leaf{i}" for i in range(LEAVES)], [f"spine{i}" for i in range(SPINES)]
    links = [
        {"from": leaf, "to": spine, "speed_gbps": 100 if spine == "spine0" else 400}
        for leaf in leaves
        for spine in spines
    ]
    return {"kind": "graph", "switches": leaves + spines, "links": links, "edge": leaves}


@dataclass(frozen=True)
class Case:
    name: str
    senders: int  # of an incast; 0 for the permutation
    line_us: float
    last_us: tuple
    mrc: dict = field(default_factory=dict)
    trims: bool = True
    slow_spine: bool = False

    @property
    def reference(self):
        return tuple(us / self.line_us for us in self.last_us)

    @property
    def our_line_us(self):
        return self.line_us * (MTU + OUR_OVERHEAD) / (MTU + THEIR_OVERHEAD)

    def matrix(self):
        pairs = [(8 + i, 0) for i in range(self.senders)]
        pairs = pairs or [(i, (i + 8) % HOSTS) for i in range(HOSTS)]
        lines = [f"{a}->{b} id {i} start 0 size {FLOW_BYTES}" for i, (a, b) in enumerate(pairs, 1)]
        return "\n".join([f"Nodes {HOSTS}", f"Connections {len(pairs)}", *lines, ""])

    def testbed(self):
        fabric = {
            "topology": {"kind": "leaf_spine", "leaves": LEAVES, "spines": SPINES},
            "link_delay_ns": 1000,
            "ecn": {"kmin_bytes": KMIN_BYTES, "kmax_bytes": KMAX_BYTES, "pmax": 1},
        }
        if self.trims:
            fabric["trim"] = {"at_bytes": TRIM_BYTES, "at_gbps": 400, "priority": 6}
        else:
            fabric["buffer_bytes"] = 2 * DROP_BYTES  # of which one queue gets half
        if self.slow_spine:
            fabric["topology"] = with_slow_spine()
            quarter = {"kmin_bytes": KMIN_BYTES // 4, "kmax_bytes": KMAX_BYTES // 4}
            fabric["ecn"]["ports"] = [{"speed_gbps": 100} | quarter]
        mrc = {"timeout_us": 65.4192 if self.trims else 267.096} | self.mrc
        return {"format": 1, "fabric": fabric, "nic": {"transport": "mrc", "mrc": mrc}}


def permutation(name, last_us, **mrc):
    return Case(f"permutation, {name}", 0, 85.2, last_us, mrc)


def slow_spine(paths, last_us):
    return Case(f"slow spine, {paths}", 0, 94.01, last_us, {"paths": paths}, slow_spine=True)


CASES = [
    Case("lone flow", 1, 85.2, (93.45, 93.45)),
    Case("8:1, trimming", 8, 681.57, (693.3, 704.11)),
    Case("24:1, trimming", 24, 2044.72, (2061.63, 2072.57)),
    Case("8:1, time-outs", 8, 681.57, (879.42, 894.66), {"infer_loss": False}, trims=False),
    Case("8:1, inferred loss", 8, 681.57, (695.24, 703.73), trims=False),
    permutation("one EV", (184.32, 278.88), evs=1),
    permutation("oblivious", (103.35, 108.2), paths="oblivious"),
    permutation("bitmap", (98.55, 101.75), paths="bitmap"),
    permutation("reps", (102.19, 105.76), paths="reps"),
    slow_spine("oblivious", (141.13, 191.65)),
    slow_spine("bitmap", (115.23, 118.61)),
    slow_spine("reps", (125.65, 139.75)),
]


def run(rocemu, case, seed):
    """The tables of one run."""
    matrix = rocemu.directory / "case.cm"
    matrix.write_text(case.matrix())
    words = ["replay", matrix, "--message-size", FLOW_BYTES, "--testbed", case.testbed()]
    return rocemu.tables("flow_times,ports", *words, "--seed", seed)


def time_over_line_time(case, tables):
    return max(row["fct_us"] for row in tables["flow_times"]) / case.our_line_us
