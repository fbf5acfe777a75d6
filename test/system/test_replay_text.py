"""`rocemu replay` of MSCCL schedules and SimAI workloads."""

import gzip

import pytest

from test_replay import calls, pairs_of, replay
from traces import block, msccl, simai

MIB = 1 << 20
MS_PER_MIB = MIB / (50e6 * 4096 / 4178)

CHAIN = msccl(
    4,
    [block(0, [("s", 2, -1, -1)], to=1)],
    [block(0, [("rcs", 2, -1, -1)], to=2, source=0)],
    [block(0, [("r", 2, -1, -1), "cpy"], source=1), block(1, [("s", 1, 0, 1)], to=0, channel=1)],
)
CHAIN = CHAIN.replace("</tb>", "</tb>\n" + block(1, ["r"], source=2, channel=1), 1)
ROWS = simai(
    "model_parallel_NPU_group: 2 ep: 2 all_gpus: 8",
    "1000 ALLREDUCE 4096 2000 ALLTOALL_EP 8192 3000 REDUCESCATTER 1e4 40",
    "1000 NONE 0 2000 NONE 0 3000 ALLGATHER_DP_EP 2048.0 40",
)


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def test_steps_wait_for_their_data_and_for_other_blocks(rocemu, tmp_path):
    tables = replay(rocemu, saved(tmp_path, "chain.xml", CHAIN), "-b", "4M")
    assert calls(tables) == {"send": (3, 5 * MIB)}
    assert tables["steps"][0]["ideal_time"] == pytest.approx(5 * MS_PER_MIB)


def test_each_channel_has_qps_of_its_own(rocemu, tmp_path):
    senders = [block(c, ["s"], to=1, channel=c) for c in range(3)]
    receivers = [block(2 - c, ["r"], source=0, channel=c) for c in range(3)]
    name = saved(tmp_path, "s.xml", msccl(3, senders, receivers))
    result = rocemu.json("replay", name, "-b", 1000, "--tables", "qpairs")
    assert [row["messages_sent"] for row in result["tables"]["qpairs"]] == [1, 1, 1]
    assert "rounded up to 1002 bytes" in result["warnings"][0]


def test_simai_groups_are_adjacent_or_strided(rocemu, tmp_path):
    tables = replay(rocemu, saved(tmp_path, "w.txt", ROWS), tables="flows,steps")
    assert {
        (row["process_group"], row["destination_rank"], row["data_size"])
        for row in tables["flows"]
        if row["source_rank"] == 3
    } == {("tp", 2, 4096), ("ep", 1, 8192), ("dp", 5, 10000), ("dp_ep", 7, 2048)}
    assert tables["steps"][0]["comp_time"] == pytest.approx(2 * 6040e-6)


def test_only_the_weight_gradients_collective_overlaps(rocemu, tmp_path):
    first = "0 NONE 0 100000 NONE 0 0 NONE 0 0"
    size = f"ALLREDUCE {MIB}"
    rows = [
        f"0 {size} 0 NONE 0 0 NONE 0 0",
        f"0 NONE 0 0 {size} 0 NONE 0 0",
        f"0 NONE 0 0 NONE 0 0 {size} 0",
    ]
    times = []
    for row in rows:
        name = saved(tmp_path, "w.txt", simai("model_parallel_NPU_group: 2", first, row))
        times.append(replay(rocemu, name, "--ranks", 4)["steps"][0]["ideal_time"])
    assert times == pytest.approx([0.1 + MS_PER_MIB, 0.1 + MS_PER_MIB, 0.1])


def test_a_checkpoint_runs_the_forward_pass_again(rocemu, tmp_path):
    rows = [f"{10**i} NONE 0 0 NONE 0 0 NONE 0 0" for i in range(4)]
    name = saved(tmp_path, "w.txt", simai("checkpoints: 1 1 checkpoint_initiates: 1 3", *rows))
    [step] = replay(rocemu, name, "--ranks", 1)["steps"]
    assert step["comp_time"] == pytest.approx((1111 + 110) / 1e6)


def test_pipeline_stages_run_side_by_side(rocemu, tmp_path):
    text = simai("pp: 2 vpp: 4 ga: 1 all_gpus: 4 pp_comm 5e7", "0 NONE 0 0 NONE 0 0 ALLREDUCE 64 0")
    result = rocemu.json("replay", saved(tmp_path, "w.txt", text), "--tables", "flows")
    assert pairs_of(result["tables"]) == {(0, 1), (1, 0), (2, 3), (3, 2)}
    assert "pp_comm and the pipeline's bubbles are left out" in result["warnings"][0]


def test_a_workload_of_several_blocks_keeps_its_line_numbers(rocemu, tmp_path):
    rows = ["1000 NONE 0 0 NONE 0 0 NONE 0 0"] * 60000
    [step] = replay(rocemu, saved(tmp_path, "w.txt", simai("all_gpus: 1", *rows)))["steps"]
    assert step["comp_time"] == 60
    name = saved(tmp_path, "w.txt", simai("all_gpus: 1", *rows, "1").replace("\n", "\r\n"))
    assert "w.txt: line 60003: " in rocemu("replay", name, status=2).stderr


@pytest.mark.parametrize(
    ("name", "text"), [("a.xml", CHAIN), ("a.txt", ROWS)], ids=["msccl", "simai"]
)
def test_a_file_as_it_is_really_saved_gives_the_same(rocemu, tmp_path, name, text):
    clean = replay(rocemu, saved(tmp_path, name, text))
    from_windows = "\ufeff" + text.replace("\t", "  ").replace("\n", " \r\n") + "\r\n"
    assert replay(rocemu, saved(tmp_path, name.upper(), from_windows)) == clean
    in_two_parts = gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode())
    assert replay(rocemu, saved(tmp_path, f"{name}.gz", in_two_parts)) == clean
    kind = {"a.xml": "msccl", "a.txt": "simai"}[name]
    assert replay(rocemu, saved(tmp_path, "plain", text.strip()), "--format", kind) == clean
    assert "add --format" in rocemu("replay", "plain", status=2).stderr


def test_a_schedule_may_be_utf_16_and_name_its_type(rocemu, tmp_path):
    text = f'<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE algo>{CHAIN}'
    tables = replay(rocemu, saved(tmp_path, "a.xml", text.encode("utf-16")), "-b", "4M")
    assert calls(tables) == {"send": (3, 5 * MIB)}


def test_a_long_comment_late_in_a_large_schedule_is_within_the_limit(rocemu, tmp_path):
    text = CHAIN.replace("</algo>", " " * 5 * MIB + f"<!--{'x' * MIB}--></algo>")
    tables = replay(rocemu, saved(tmp_path, "a.xml", text), "-b", "4M")
    assert calls(tables) == {"send": (3, 5 * MIB)}


def one_gpu(*steps, **peers):
    return msccl(1, [block(0, steps, **peers)], [])


BOMB = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
BAD_SCHEDULES = {
    "line 4: rank 0 sends 1048576 bytes to rank 1, which has no receive": one_gpu("s", to=1),
    "line 4: a step of type s needs a peer": one_gpu("s"),
    "line 4: a step's type must be s, r, rrc": one_gpu("put"),
    "line 4: this node depends on step 2 of thread block 5, which does not": one_gpu(
        ("nop", 0, 5, 2)
    ),
    "the dependencies form a cycle of 2 nodes": one_gpu(("nop", 0, 0, 1), "nop"),
    'line 3: send must be a whole number from -1 to 1, not "2"': one_gpu("s", to=2),
    "line 4: the attribute cnt is missing": one_gpu("nop").replace('cnt="1"', ""),
    "line 4: steps must be numbered in order, so s must be 0, not 3": one_gpu("nop").replace(
        's="0"', 's="3"'
    ),
    "gpu 0 is defined twice": one_gpu().replace('gpu id="1"', 'gpu id="0"'),
    "gpu 2 is missing, and ngpus is 3": one_gpu().replace('ngpus="2"', 'ngpus="3"'),
    "line 1: <system> does not belong here": "<system/>",
    "the file is cut short": CHAIN[:200],
    "line 1: the file is not well-formed XML": "nothing of the kind",
    "the file is empty": "",
    "remove the <!DOCTYPE>": '<!DOCTYPE algo [<!ENTITY more SYSTEM "steps.xml">]>'
    + one_gpu().replace("</tb>", "&more;</tb>"),
    "cannot have a DTD": f'<!DOCTYPE algo [<!ENTITY e0 "ha">{BOMB}]><algo name="&e10;"/>',
    "longer than the limit of 4 MiB": "<!--" + "x" * 5 * MIB,
    "wait for one another in a circle": msccl(
        1, *([block(0, ["r", "s"], to=p, source=p)] for p in (1, 0))
    ),
}
BAD_WORKLOADS = {
    "is empty": "\n",
    "has a zero byte": ROWS.encode("utf-16"),
    "line 1: a SimAI workload must begin with": "64 3 128\n",
    "line 1: a setting must be": ROWS.replace("ep:", "cp:"),
    "line 1: a number is missing after all_gpus": ROWS.replace(" 8\n", "\n"),
    "line 1: the header has no all_gpus": ROWS.replace("all_gpus: 8", ""),
    "is 4, which does not divide the 6 ranks": ROWS.replace("all_gpus: 8", "all_gpus: 6"),
    "line 1: the checkpoint settings name row 2": ROWS.replace("ep:", "checkpoints: 1 2 ep:"),
    "line 4: the file is cut short: it has 2 of the 3 rows": ROWS.replace("\n2\n", "\n3\n"),
    "line 4: there are more rows than the 1": ROWS.replace("\n2\n", "\n1\n"),
    "line 4: a row has 12 columns, and this one has 11": ROWS[:-3],
    "line 3: a collective must be NONE, or": ROWS.replace("ALLREDUCE", "ALLREDUCE_TP"),
    "line 3: a size must be a number from 0 to": ROWS.replace("4096", "-1"),
    'not "1,000"': ROWS.replace("1000", "1,000"),
    "line 1: the line is longer than the limit": "x" * 2 * MIB,
}


@pytest.mark.parametrize("message", [*BAD_SCHEDULES, *BAD_WORKLOADS])
def test_a_bad_file_gets_the_line_and_the_cause(rocemu, tmp_path, message):
    name = "bad.xml" if message in BAD_SCHEDULES else "bad.txt"
    saved(tmp_path, name, (BAD_SCHEDULES | BAD_WORKLOADS)[message])
    complaint = rocemu("replay", name, status=2).stderr
    assert f"{name}: " in complaint
    assert message in complaint
