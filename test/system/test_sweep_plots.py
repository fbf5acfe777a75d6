"""report --plot: a column against a sweep's varied number."""

from collections import defaultdict
from shlex import split
from statistics import mean

import pytest

from charts import Chart
from test_charts import execute
from test_html import document

LOSSY = "bench gather --ranks 3 -b 3M --timeout 1ms"
TINY = "bench broadcast --ranks 2 -b 8K"


def files(rocemu, directory="sweep"):
    return sorted(f"{directory}/{path.name}" for path in (rocemu.directory / directory).iterdir())


def sweep(rocemu, words, table="summary"):
    return rocemu.tables(table, *split(words), "--out", "sweep")[table]


def plot(rocemu, column, *words):
    rocemu("report", *files(rocemu), "--plot", column, "--charts", "charts", "--overwrite", *words)
    name = column.replace(":", "-")
    return Chart(rocemu.directory / "charts", f"sweep-{name}")


def column(chart, name):
    return [row[name] for row in chart.rows]


def test_a_point_is_the_mean_of_its_seeds_with_their_range(rocemu):
    varied = "--vary cc=none,dcqcn --vary seed=1,2,3 --vary fabric.loss=0.015,0.005,0.01"
    seeds = defaultdict(list)
    for row in sweep(rocemu, f"{LOSSY} {varied}"):
        seeds[f"cc={row['cc']}", row["fabric.loss"]].append(row["bus_bw"])
    chart = plot(rocemu, "summary.bus_bw")
    assert chart.legend == ["cc=none", "cc=dcqcn"]
    assert chart.text("x-label") == "fabric.loss"
    assert chart.text("y-label") == "summary.bus_bw (GB/s)"
    assert chart.text("note") == "A point is the mean of 3 seeds, and its bar is their range."
    assert not chart.x.is_log
    for line, name in enumerate(chart.legend):
        points = [(loss, seeds[name, loss]) for loss in (0.005, 0.01, 0.015)]
        rows = [list(row.values())[1:] for row in chart.rows if row["series"] == name]
        assert rows == [pytest.approx([x, mean(y), min(y), max(y), 3, 0]) for x, y in points]
        means = chart.places((x, mean(y)) for x, y in points)
        assert chart.markers(line) == pytest.approx(means, abs=0.3)
        assert [path[:3] for path in chart.paths("range", line)] == [
            pytest.approx([chart.x(x), chart.y(min(y)), chart.y(max(y))], abs=0.3)
            for x, y in points
        ]


def test_the_tail_of_flows_is_plotted_against_their_load(rocemu):
    words = "flows --sizes 64K --duration 200us --vary load=0.2,0.6 --vary seed=1,2"
    rows = sweep(rocemu, words, "flow_summary")
    chart = plot(rocemu, "flow_summary.p99")
    assert chart.text("y-label") == "flow_summary.p99 (slowdown)"
    assert column(chart, "flow_summary.p99") == pytest.approx(
        [mean(row["p99"] for row in rows if row["load"] == load) for load in (0.2, 0.6)]
    )
    by_size = Chart(rocemu.directory / "charts", "slowdown-p99")
    assert by_size.legend == [f"load={row['load']} seed={row['seed']}" for row in rows]
    assert list(by_size.x.ticks) == [64 << 10]
    assert column(by_size, "slowdown") == pytest.approx([row["p99"] for row in rows])


def test_a_tail_that_no_run_finished_is_shown_everywhere(rocemu, tmp_path):
    words = split("flows --sizes 1M --duration 200us --drain 0ns --vary load=0.5,0.6 --out sweep")
    for text in (rocemu(*words).stdout, rocemu("report", *files(rocemu)).stdout):
        headings = [line for line in text.splitlines() if line.count(" ") == 1]
        assert headings == ["# flow_summary", "# runs"]
        assert " p99 " in text
    assert " p99 " in rocemu("report", files(rocemu)[0]).stdout
    assert "# slowdown" in rocemu("report", *files(rocemu), "--tables", "slowdown").stdout
    assert column(plot(rocemu, "flow_summary.p99", "--html", "all.html"), "absent") == [1, 1]
    parts = {part["heading"]: part["parts"] for part in document(tmp_path / "all.html")["sections"]}
    assert [row["p99"] for row in parts["Slowdown of all flows"][0]["rows"]] == ["unfinished"] * 2


def test_several_rows_give_one_figure_or_a_line_each(rocemu):
    rows = sweep(rocemu, "bench all_reduce -b 64K -e 256K --vary ranks=2,4,8")
    runs = [[row["bus_bw"] for row in rows if row["ranks"] == ranks] for ranks in (2, 4, 8)]
    for suffix, figure in {"": mean, ":sum": sum, ":min": min, ":max": max}.items():
        chart = plot(rocemu, f"summary.bus_bw{suffix}")
        assert column(chart, "summary.bus_bw") == pytest.approx(list(map(figure, runs)))
        assert chart.text("note") == f"A run's value is the {figure.__name__} of its rows."
    assert chart.x.is_log
    chart = plot(rocemu, "summary.busbw", "--by", "data_size")
    assert chart.legend == [f"data_size={size << 10}" for size in (64, 128, 256)]
    assert column(chart, "summary.busbw") == pytest.approx(
        [run[size] for size in range(3) for run in runs]
    )


def test_no_rows_sum_to_0_and_have_no_mean(rocemu):
    rows = sweep(rocemu, f"{LOSSY} --vary fabric.loss=0,0.01", "drops")
    lost = [row["frames"] for row in rows]
    assert column(plot(rocemu, "drops.frames:sum"), "drops.frames") == [0, sum(lost)]
    chart = plot(rocemu, "drops.frames")
    assert column(chart, "drops.frames") == [None, pytest.approx(mean(lost))]
    assert chart.text("strip") == "Absent in at least one run"


def test_one_unfinished_flow_leaves_its_point_without_a_mean(rocemu, tmp_path):
    sweep(rocemu, f"{TINY} --vary qps=1,2 --vary seed=1,2")
    for path, values in zip(files(rocemu), ([1, 3], [4], [1, None], [1]), strict=True):
        for table, name in (("flow_times", "slowdown"), ("qp_series", "alpha")):
            rows = [(value,) for value in values]
            execute(tmp_path / path, f"INSERT INTO {table} ({name}) VALUES (?)", rows)
    assert [list(row.values()) for row in plot(rocemu, "flow_times.slowdown").rows] == [
        [1, 3, 2, 4, 2, 0],
        [2, None, None, None, 2, 1],
    ]
    chart = plot(rocemu, "qp_series.alpha")
    assert column(chart, "qp_series.alpha") == [3, 1]
    assert "Rows with no value (1) are left out." in chart.text("note")


@pytest.mark.parametrize(
    ("varied", "heading", "numbers"),
    [
        ("b=8K,4096,1M", "b (bytes)", [4096, 8192, 1 << 20]),
        ("speed=100G,400G", "speed (Gb/s)", [100, 400]),
        ("timeout=2ms,1s", "timeout (ms)", [2, 1000]),
        ("seed=5,7", "seed", [5, 7]),
    ],
)
def test_a_number_may_have_a_unit(rocemu, varied, heading, numbers):
    sweep(
        rocemu, f"bench broadcast --ranks 2 {'' if varied[0] == 'b' else '-b 8K'} --vary {varied}"
    )
    assert column(plot(rocemu, "summary.bus_bw"), heading) == numbers


def test_against_chooses_among_the_numbers_of_a_run_sweep(rocemu):
    config = rocemu.config(*split(TINY)[1:])
    varied = split("--vary fabric.loss=0,1e-9 --vary fabric.link_delay_ns=1000,2000 --out sweep")
    rocemu("run", config, *varied)
    assert plot(rocemu, "summary.completion_time").text("x-label") == "fabric.loss"
    chart = plot(rocemu, "summary.completion_time", "--against", "fabric.link_delay_ns")
    assert chart.legend == ["fabric.loss=0", "fabric.loss=1e-9"]
    near, far, _, _ = column(chart, "summary.completion_time")
    assert far - near == pytest.approx(4 * 1000e-6)  # two links out, and two back


def test_a_sweep_of_an_earlier_release_is_known_by_its_labels(rocemu, tmp_path):
    sweep(rocemu, f"{TINY} --vary qps=1,2 --vary cc=none,dcqcn --vary seed=1,2")
    expected = plot(rocemu, "summary.bus_bw").rows
    for path in files(rocemu):
        execute(tmp_path / path, "DELETE FROM run WHERE key = 'point'")
    assert plot(rocemu, "summary.bus_bw").rows == expected
    assert [row["seeds"] for row in expected] == [2] * 4


def test_two_sweeps_never_share_a_line(rocemu):
    sweep(rocemu, f"{TINY} --vary qps=1,2")
    rocemu(*split(f"{TINY} --speed 100 --vary qps=1,2 --out slow"))
    assert plot(rocemu, "summary.bus_bw", *files(rocemu, "slow")).legend == ["sweep", "slow"]


def test_a_sweep_too_long_for_other_charts_is_plotted(rocemu, tmp_path):
    sweep(rocemu, f"{TINY} --vary qps=1,2 --vary seed={','.join(map(str, range(51)))}")
    assert column(plot(rocemu, "summary.bus_bw", "--html", "all.html"), "seeds") == [51, 51]
    headings = [section["heading"] for section in document(tmp_path / "all.html")["sections"]]
    assert headings == ["summary.bus_bw (GB/s) against qps", "summary", "runs"]
    assert "at most 100" in rocemu("report", *files(rocemu), "--charts", "c", status=2).stderr


def test_refusals_name_their_cause_and_write_nothing(rocemu, tmp_path):
    sweep(rocemu, f"{TINY} --vary qps=1,2 --vary cc=none,dcqcn")
    rocemu(*split(f"{TINY} --out lone.db"))
    a, b, c, _ = files(rocemu)
    for words, message in {
        f"{a} {c} --plot sumary.bus_bw": 'no table "sumary"; did you mean "summary"?',
        f"{a} {c} --plot summary.p99": 'summary has no column "p99"',
        f"{a} {c} --plot summary.collective": "summary.collective holds text",
        f"{a} {c} --plot bus_bw": '"bus_bw" is not TABLE.COLUMN',
        f"{a} {c} --plot summary.bus_bw:median": '"median" is not mean, sum, min or max',
        f"{a} {c} --plot flow_summary.p99": "none of these runs has a row",
        f"{a} {c} --plot summary.bus_bw --by size": '--by: summary has no column "size"',
        f"{a} {c} --plot summary.bus_bw --against cc": f"cc: the setting is not a number in {a}",
        f"{a} {c} --plot summary.bus_bw --against load": "varied only qps, cc",
        f"{a} {b} --plot summary.bus_bw": "no varied number: none of their settings (qps, cc)",
        f"{a} lone.db --plot summary.bus_bw": "lone.db has no varied number",
        f"{a} {a} {c} --plot summary.bus_bw": "are the same point",
        f"{a} {c} --by data_size": "--by: this option needs --plot",
        f"{a} {c} --against qps": "--against: this option needs --plot",
    }.items():
        assert message in rocemu("report", *split(words), "--charts", "c", status=2).stderr
        assert not (tmp_path / "c").exists()
    done = rocemu("report", a, c, "--plot", "summary.bus_bw", status=2)
    assert "--plot: this option needs --html or --charts" in done.stderr
