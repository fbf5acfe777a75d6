"""The charts of a report, as --charts writes them."""

import contextlib
import sqlite3
from shlex import split

import pytest

from charts import Chart
from test_html import AWKWARD, document

SIZES = [1000, 30000, 2000000]


def execute(path, sql, rows=((),)):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executemany(sql, rows)


def with_slowdown(rocemu, name, *percentiles):
    """A results file with these p50, p95 and p99 at each of SIZES."""
    rocemu(*split("bench broadcast --ranks 2 -b 8K --out"), name)
    execute(
        rocemu.directory / name,
        "INSERT INTO slowdown (size_from, size_to, flows, unfinished, p50, p95, p99)"
        " VALUES (?, ?, 100, ?, ?, ?, ?)",
        [
            (size // 2, size, 2 * row.count(None), *row)
            for size, row in zip(SIZES, percentiles, strict=True)
        ],
    )


def test_bandwidths_lie_where_the_axes_say(rocemu, tmp_path):
    words = split("bench all_reduce --ranks 4 -b 64K -e 16M -f 4 --out run.db")
    rows = rocemu.tables("summary", *words)["summary"]
    assert rocemu("report", "run.db", "--charts", "new/charts").stdout == ""
    chart = Chart(tmp_path / "new/charts", "bus-bandwidth")
    points = [(row["data_size"], row["bus_bw"]) for row in rows]
    assert chart.legend == ["bus_bw", "ideal"]
    assert chart.text("y-label") == "Bus bandwidth (GB/s)"
    assert chart.x.is_log
    assert chart.markers(0) == pytest.approx(chart.places(points), abs=0.3)
    assert [row for row in chart.rows if row["series"] == "bus_bw"] == [
        {"series": "bus_bw", "data_size": size, "bus_bw": pytest.approx(rate)}
        for size, rate in points
    ]


def test_bars_are_as_long_as_their_values(rocemu, tmp_path):
    lossy = "bench gather --ranks 3 -b 6M --timeout 1ms --set fabric.loss=0.01 --out run.db"
    drops = rocemu.tables("drops", *split(lossy))["drops"]
    lost = sum(row["frames"] for row in drops if row["reason"] == "loss")
    rocemu("report", "run.db", "--charts", ".")
    chart = Chart(tmp_path, "drops-by-reason")
    assert chart.rows == [{"series": "network", "reason": "loss", "frames": lost}]
    bar = chart.find("series")[0].find(".//{*}rect")
    assert float(bar.get("width")) == pytest.approx(chart.x(lost) - chart.x(0), abs=0.3)


def test_a_cell_surrounds_its_pair_of_ranks(rocemu, tmp_path):
    rocemu(*split("bench all_reduce --ranks 4 -b 1M --out run.db"))
    rocemu("report", "run.db", "--charts", ".")
    chart = Chart(tmp_path, "rank-to-rank")
    ring = [((rank + 1) % 4, rank) for rank in range(4)]
    assert [(row["to_rank"], row["from_rank"]) for row in chart.rows] == ring
    middles = [
        float(cell.get(start)) + float(cell.get(length)) / 2
        for cell in chart.find("cells")[0]
        for start, length in (("x", "width"), ("y", "height"))
    ]
    assert middles == pytest.approx(chart.places(ring), abs=1)


@pytest.mark.parametrize(("worst", "is_log"), [(9, False), (900, True)])
def test_one_run_has_a_line_for_each_percentile(rocemu, tmp_path, worst, is_log):
    figures = [(1, 2, worst), (1.5, 3, 6), (2, 2.5, 4)]
    with_slowdown(rocemu, "run.db", *figures)
    rocemu("report", "run.db", "--charts", ".")
    chart = Chart(tmp_path, "slowdown-by-size")
    assert chart.legend == ["p50", "p95", "p99"]
    assert (chart.x.is_log, chart.y.is_log, min(chart.y.ticks)) == (True, is_log, 1)
    assert not chart.find("strip")
    for line, values in enumerate(zip(*figures, strict=True)):
        points = list(zip(SIZES, values, strict=True))
        assert chart.markers(line) == pytest.approx(chart.places(points), abs=0.3)
        rows = [row for row in chart.rows if row["series"] == chart.legend[line]]
        assert [(row["size_to"], row["slowdown"]) for row in rows] == points


def test_a_percentile_that_never_finished_is_drawn_above_the_frame(rocemu, tmp_path):
    with_slowdown(rocemu, "good", (1, 2, 3), (1, 2, 4), (1, 2, 5))
    with_slowdown(rocemu, "bad", (1, 2, 6), (1, 2, None), (1, 2, 8))
    rocemu("report", "good", "bad", "--charts", ".")
    assert not Chart(tmp_path, "slowdown-p95").find("strip")
    chart = Chart(tmp_path, "slowdown-p99")
    assert chart.legend == ["good", "bad"]
    assert "never finished" in chart.text("strip")
    assert (chart.rows[4]["slowdown"], chart.rows[4]["unfinished"]) == (None, 2)
    x, y = chart.markers(1)[2:4]
    assert x == pytest.approx(chart.x(SIZES[1]), abs=0.3)
    assert y < float(chart.find("frame")[0].get("y"))
    assert "L" not in chart.find("line", chart.find("series")[1])[0].get("d")


def test_a_chart_of_only_absent_points_is_still_drawn(rocemu, tmp_path):
    with_slowdown(rocemu, "run.db", *[(None, None, None)] * 3)
    rocemu("report", "run.db", "--charts", ".")
    chart = Chart(tmp_path, "slowdown-by-size")
    assert [row["slowdown"] for row in chart.rows] == [None] * 9
    assert len({chart.markers(line)[1] for line in range(3)}) == 3


def test_the_lead_gives_the_slowdown_and_counts_unfinished_flows(rocemu, tmp_path):
    rocemu(*split("bench broadcast --ranks 2 -b 8K --out run.db"))
    row = "INSERT INTO flow_summary (flows, unfinished, p50) VALUES (2000, 30, 1.25)"
    execute(tmp_path / "run.db", row)
    rocemu("report", "run.db", "--html", "run.html")
    assert document(tmp_path / "run.html")["sections"][0]["parts"][0]["text"] == (
        "Of 2,000 flows, the median slowdown was 1.25, and p99 is unknown. 30 never finished."
    )


def test_queue_depth_is_a_distribution_for_each_run(rocemu, tmp_path):
    words = split("bench gather --ranks 5 -b 20M --vary cc=none,dcqcn --out sweep")
    rows = rocemu.tables("queue_depths", *words)["queue_depths"]
    rocemu("report", "sweep/point-0000.db", "sweep/point-0001.db", "--charts", ".")
    chart = Chart(tmp_path, "queue-distribution")
    assert chart.legend == ["cc=none", "cc=dcqcn"]
    assert (chart.x.is_log, min(chart.x.ticks), max(chart.y.ticks)) == (True, 0, 100)
    for line, cc in enumerate(["none", "dcqcn"]):
        points = [(row["depth_bytes"], row["cumulative_pct"]) for row in rows if row["cc"] == cc]
        assert chart.paths("line", line) == [pytest.approx(chart.places(points), abs=0.3)]
    assert [row["frames"] for row in chart.rows] == [row["frames"] for row in rows]


def test_window_round_trip_and_own_series_follow_the_samples(rocemu, tmp_path):
    words = split("bench gather --ranks 3 -b 6M --cc hpcc --series 5us --out run.db")
    tables = rocemu.tables("qp_series,cc_series", *words)
    rocemu("report", "run.db", "--charts", ".")
    for name, table, column in [
        ("qp-window", "qp_series", "window_bytes"),
        ("qp-rtt", "qp_series", "rtt_ns"),
        ("cc-load", "cc_series", "value"),
    ]:
        chart = Chart(tmp_path, name)
        assert [line[:3] for line in chart.legend] == ["1→0", "2→0"]
        rows = [row for row in tables[table] if row["source_rank"] == 1 and column in row]
        points = [(row["time_ms"], row[column]) for row in rows]
        assert chart.paths("line", 0) == [pytest.approx(chart.places(points), abs=0.3)]


@pytest.mark.parametrize(("series", "name"), [("../a'b", "cc-..%2Fa%27b"), ("é" * 99, "cc-0")])
def test_a_series_of_any_name_stays_in_the_directory(rocemu, tmp_path, series, name):
    rocemu(*split("bench gather --ranks 3 -b 6M --cc hpcc --series 5us --out run.db"))
    execute(tmp_path / "run.db", "UPDATE cc_series SET series = ?, value = -2", [(series,)])
    rocemu("report", "run.db", "--charts", "charts")
    chart = Chart(tmp_path / "charts", name)
    assert chart.text("y-label") == series
    assert {row["value"] for row in chart.rows} == {min(chart.y.ticks)} == {-2}


def test_lines_differ_without_their_colours(rocemu, tmp_path):
    with_slowdown(rocemu, "run.db", *[(1, 2, 3)] * 3)
    rocemu("report", *["run.db"] * 35, "--charts", ".")
    chart = Chart(tmp_path, "slowdown-p50")
    assert chart.legend == [f"run.db (run {run})" for run in range(35)]
    styles = {
        (key[0].get("stroke-dasharray"), key[1].get("d").partition("m")[2])
        for key in chart.find("key")
    }
    assert len(styles) == 35
    assert (tmp_path / "rank-to-rank-34.svg").exists()


@pytest.mark.parametrize(
    ("name", "in_svg", "in_csv"),
    [
        (AWKWARD, AWKWARD, AWKWARD),
        ("=1+1", "=1+1", "'=1+1"),
        ("a\x01\u202e\uffff]]>", "a\\u0001\\u202e\\uffff]]>", "a\x01\u202e\uffff]]>"),
    ],
)
def test_names_stay_text(rocemu, tmp_path, name, in_svg, in_csv):
    rocemu(*split("bench broadcast --ranks 2 -b 1M --series 5us --out run.db"))
    execute(tmp_path / "run.db", "UPDATE port_series SET port_name = ?", [(name,)])
    rocemu("report", "run.db", "--charts", ".")
    chart = Chart(tmp_path, "port-throughput")
    assert chart.legend == [in_svg]
    assert {row["series"] for row in chart.rows} == {in_csv}
    tags = {element.tag.partition("}")[2] for element in chart.svg.iter()}
    assert tags == {"svg", "title", "rect", "g", "path", "text"}


@pytest.mark.parametrize("value", [0, -5, 1e-320, 1e308, -1e308, float("inf"), "text"])
def test_any_value_gives_a_sound_picture(rocemu, tmp_path, value):
    with_slowdown(rocemu, "run.db", (1, 2, value), (value, value, value), (1, 2, 3))
    execute(tmp_path / "run.db", "UPDATE slowdown SET size_to = ? WHERE rowid = 1", [(value,)])
    rocemu("report", "run.db", "--charts", ".")
    chart = Chart(tmp_path, "slowdown-by-size")
    assert all(0 <= place <= 520 for line in range(3) for place in chart.markers(line))
    assert all(2 <= len(axis.ticks) <= 12 for axis in (chart.x, chart.y))


def test_one_file_in_the_way_keeps_all_from_being_written(rocemu, tmp_path):
    rocemu(*split("bench broadcast --ranks 2 -b 8K --out run.db"))
    (tmp_path / "charts").mkdir()
    mine = tmp_path / "charts/rank-to-rank.csv"
    mine.write_text("mine")
    words = ["report", "run.db", "--charts", "charts", "--html", "run.html"]
    assert "charts/rank-to-rank.csv: the file exists" in rocemu(*words, status=2).stderr
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")
    assert not (tmp_path / "run.html").exists()
    rocemu(*words, "--csv", "charts", "--overwrite")
    assert Chart(mine.parent, "rank-to-rank").rows[0]["to_rank"] == 1


def test_results_without_a_chart_are_refused(rocemu, tmp_path):
    rocemu(*split("bench broadcast --ranks 2 -b 8K --out run.db"))
    for table in ("summary", "flows", "data_chunk", "queue_depths"):
        execute(tmp_path / "run.db", f"DELETE FROM {table}")
    assert "nothing to chart" in rocemu("report", "run.db", "--charts", "c", status=2).stderr
