import json
from shlex import split

import pytest

from harness import RING, fabric

BENCH = split("bench all_reduce --ranks 4 -b 1M --timeout 1ms")
SINGLE = "config.collective_communications.workload.single_collective"


def test_each_point_equals_the_same_run_alone(rocemu, tmp_path):
    sweep = rocemu.json(
        *BENCH, "--vary", "testbed.fabric.loss=0,0.01", "--vary", "seed=3,4", "--out", "s"
    )
    rows = sweep["tables"]["summary"]
    points = [(row.pop("testbed.fabric.loss"), row.pop("seed")) for row in rows]
    assert points == [(0, 3), (0, 4), (0.01, 3), (0.01, 4)]
    files = sorted((tmp_path / "s").iterdir())
    for (loss, seed), row, file in zip(points, rows, files, strict=True):
        alone = rocemu.tables("summary", *BENCH, "--testbed", fabric(loss=loss), "--seed", seed)
        assert alone == {"summary": [row]} == rocemu.tables("summary", "report", file)
    assert rows[2] != rows[3]
    compared = rocemu.tables("summary", "report", *files)["summary"]
    assert compared[3] == {"run": "testbed.fabric.loss=0.01 seed=4", **rows[3]}


def test_values_may_be_lists_and_paths_may_cover_a_list(rocemu):
    rows = rocemu.tables(
        "summary",
        *("run", rocemu.config(*BENCH[1:])),
        *("--vary", "layer1[*].speed=speed_100_gbps,speed_400_gbps"),
        *("--vary", f"{SINGLE}.datasizes=" + '{"choice":"list","list":{"size_bytes":[4096,8192]}}'),
    )["summary"]
    assert [row["data_size"] for row in rows] == [4096, 8192] * 2
    line_gbps = [round(800 * row["bus_bw"] / row["ideal"] * 4178 / 4096) for row in rows]
    assert line_gbps == [100, 100, 400, 400]


@pytest.mark.parametrize(
    ("name", "values", "flags"),
    [
        ("ranks", "2,3", [["--ranks", 2], ["--ranks", 3]]),
        ("ports", "2,4", [["--ports", 2], ["--ports", 4]]),
        ("b", "4096,1.5M", [["-b", 4096], ["-b", "1.5M"]]),
        ("speed", "100,200", [["--speed", 100], ["--speed", 200]]),
        ("ipv6", "false,true", [[], ["--ipv6"]]),
    ],
)
def test_a_flag_of_bench_varies_as_if_it_were_given(rocemu, name, values, flags):
    rows = rocemu.tables("summary", *BENCH, "--vary", f"{name}={values}")["summary"]
    alone = [rocemu.tables("summary", *BENCH, *words)["summary"][0] for words in flags]
    assert alone[0] != alone[1]
    assert [dict(list(row.items())[1:]) for row in rows] == alone


def test_a_column_does_not_hide_the_varied_value_of_the_same_name(rocemu):
    rows = rocemu.tables("ports", *BENCH, "--vary", "ranks=2,3")["ports"]
    assert [row["run.ranks"] for row in rows] == [2, 2, 3, 3, 3]
    assert [row["ranks"] for row in rows] == ["0", "1", "0", "1", "2"]


def test_flags_vary_before_the_config_that_they_make(rocemu):
    """The default first size, 128M, would be above -e. No point has it."""
    rows = rocemu.tables(
        "summary",
        *split("bench gather -e 8K --vary minbytes=4K --vary algorithm=broadcast,alltoall"),
        *("--vary", f"{SINGLE}.datasizes.multiplier.multiplier=4"),
    )["summary"]
    assert [(row["collective"], row["data_size"]) for row in rows] == [
        ("broadcast_parallel", 4096),
        ("all_to_all_parallel", 4096),
    ]


def test_a_list_of_ports_is_the_configs_and_not_the_flag(rocemu):
    ports = json.dumps([{"name": f"port{i}", "location": f"at {i}"} for i in range(1, 5)])
    assert rocemu.json(*BENCH, "--vary", f"ports={ports}")["status"] == "success"


def test_a_failed_point_does_not_end_the_sweep(rocemu):
    sweep = rocemu.json(*BENCH, "--vary", "fabric.loss=1,0", status=1)
    assert sweep["status"] == "failure"
    assert [run["status"] for run in sweep["runs"]] == ["failure", "success"]
    assert [row["fabric.loss"] for row in sweep["tables"]["summary"]] == [0]


def test_a_sweep_runs_on_dpdk_ports(rocemu):
    bench = [*split("bench all_reduce --ranks 2 -b 1M --timeout 1s --testbed"), RING]
    text = rocemu(*bench, "--vary", "cc=none,dcqcn").stdout
    assert [line.split()[:3] for line in text.splitlines()[-2:]] == [
        ["none", "success", "wall"],
        ["dcqcn", "success", "wall"],
    ]
    assert "opened once" in rocemu(*bench, "--vary", "testbed.cores=[0],[1]", status=2).stderr


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ("seed", "PATH=a,b,c"),
        ("=1", "not a path"),
        ("seed=1,", "empty"),
        ("seed=1,x", "whole number"),
        ("seed=1,-1", '--seed: "-1" is not a whole number from 0'),
        ("qps=1,257", '--qps: "257" is not a whole number from 1 to 256'),
        ("ports=4,5", "ports=5: --ports: 5 is more than the 4 ranks"),
        ("ipv6=yes", "true or false"),
        ("fabric.los=0", "los"),
        ("fabric.loss=0,2", "fabric.loss=2"),
        ("ports[4].name=x", 'no item "4"'),
        ("ports[0].name.first=x", "single value"),
        ("config.nonsense=1", "nonsense"),
    ],
)
def test_a_bad_point_is_refused_before_any_runs(rocemu, tmp_path, vary, cause):
    assert cause in rocemu(*BENCH, "--vary", vary, "--out", "s", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("seed=1", "seed=2"),
        ("fabric.loss=0", "testbed.fabric.loss=0.1"),
        ("b=1K", "minbytes=2K"),
        ("cc=none", "nic.cc=dcqcn"),
    ],
)
def test_one_place_cannot_take_two_values(rocemu, first, second):
    assert "given twice" in rocemu(*BENCH, "--vary", first, "--vary", second, status=2).stderr
