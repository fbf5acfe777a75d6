"""The results file, through every way that a run can end, and what is made of it."""

import contextlib
import csv
import json
import os
import select
import shutil
import signal
import sqlite3
import subprocess
import time
from shlex import split

import pytest

from harness import fabric

SMALL = split("bench all_reduce --ranks 4 -b 1M -e 2M -n 2")
NARROW = {"kind": "leaf_spine", "leaves": 2, "spines": 1}
ENDLESS = split("bench all_reduce --ranks 4 -b 4M -n 100000000 --out run.db")


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


@pytest.fixture
def running(rocemu):
    """A long run, and how many iterations it had committed when last seen."""

    def committed():
        line = rocemu.command("report", "run.db", "--json", "--tables", "iteration")
        done = subprocess.run(line, capture_output=True, cwd=rocemu.directory, check=False)
        return len(json.loads(done.stdout)["tables"].get("iteration", []))

    with subprocess.Popen(
        rocemu.command(*ENDLESS, "--json"),
        cwd=rocemu.directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            deadline = time.monotonic() + 60
            while not (iterations := committed()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield process, iterations
        finally:
            process.kill()


def test_report_prints_what_the_run_printed(rocemu, tmp_path):
    printed = rocemu(*SMALL, "--tables", "all", "--out", "run.db").stdout
    assert rocemu("report", "run.db", "--tables", "all").stdout == printed
    assert rocemu.json("report", "run.db", "--tables", "all") == rocemu.json(
        *SMALL, "--tables", "all"
    )
    assert "virtual clock" in printed.splitlines()[0]
    assert [path.name for path in tmp_path.iterdir()] == ["run.db"]
    assert query(tmp_path / "run.db", "PRAGMA user_version") == [(1,)]
    facts = {
        key: json.loads(value) for key, value in query(tmp_path / "run.db", "SELECT * FROM run")
    }
    assert facts["config"] == rocemu.config(*SMALL[1:])
    assert facts.keys() >= {"testbed", "seed", "version"}


def test_a_config_file_is_stored_as_written(rocemu, tmp_path):
    text = json.dumps(rocemu.config(*SMALL[1:]), indent="\t")
    (tmp_path / "config.json").write_text("\ufeff" + text, encoding="utf-8")
    rocemu("run", "config.json", "--out", "run.db")
    assert query(tmp_path / "run.db", "SELECT value FROM run WHERE key = 'config'") == [(text,)]


def test_no_file_is_replaced_unasked(rocemu, tmp_path):
    rocemu(*SMALL, "--out", "run.db")
    (tmp_path / "summary.csv").write_text("mine")
    for words in (
        [*SMALL, "--out", "summary.csv"],
        ["report", "run.db", "--html", "summary.csv"],
        ["report", "run.db", "--csv", "."],
    ):
        assert "--overwrite" in rocemu(*words, status=2).stderr
        assert (tmp_path / "summary.csv").read_text() == "mine"
        assert len(list(tmp_path.iterdir())) == 2
    rocemu("report", "run.db", "--html", "./run.db", "--overwrite", status=2)
    rocemu(*SMALL, "-n", 1, "--out", "run.db", "--overwrite")
    assert query(tmp_path / "run.db", "SELECT count(*) FROM iteration") == [(2,)]


def test_ctrl_c_keeps_finished_iterations(rocemu, running):
    process, seen = running
    process.send_signal(signal.SIGINT)
    printed = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, printed["status"]) == (130, "manual")
    kept = rocemu.json("report", "run.db", "--tables", "summary,iteration")
    assert kept["status"] == "manual"
    assert kept["tables"]["summary"] == printed["tables"]["summary"]
    assert len(kept["tables"]["iteration"]) == kept["tables"]["summary"][0]["iterations"] >= seen


def test_a_reader_does_not_keep_rows_out_of_the_file(rocemu, running, tmp_path):
    process, seen = running
    with contextlib.closing(sqlite3.connect(f"file:{tmp_path}/run.db?mode=ro", uri=True)) as idle:
        idle.execute("SELECT * FROM run").fetchall()
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    shutil.copy(tmp_path / "run.db", tmp_path / "alone.db")
    kept = rocemu.json("report", "alone.db")
    assert kept["status"] == "manual"
    assert kept["tables"]["summary"][0]["iterations"] >= seen


@pytest.mark.parametrize(
    ("name", "place"),
    [(":memory:",) * 2, ("file:a?mode=ro",) * 2, ("link/../run.db", "far/run.db")],
)
def test_a_path_means_what_it_does_to_the_shell(rocemu, tmp_path, name, place):
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link").symlink_to("far/away")
    rocemu(*SMALL, "--out", name)
    assert query(tmp_path / place, "SELECT count(*) FROM summary") == [(2,)]
    assert len(rocemu.tables("summary", "report", name)["summary"]) == 2


def test_the_file_opens_after_kill_9(rocemu, running, tmp_path):
    process, seen = running
    process.kill()
    process.wait()
    kept = rocemu.json("report", "run.db", "--tables", "iteration")
    numbers = [row["iteration"] for row in kept["tables"]["iteration"]]
    assert kept["status"] == "failure"
    assert len(numbers) >= seen
    assert numbers == list(range(len(numbers)))
    assert query(tmp_path / "run.db", "PRAGMA integrity_check") == [("ok",)]


def test_sigusr1_prints_the_protocols_so_far(running):
    process, _ = running
    process.send_signal(signal.SIGUSR1)
    text = b""
    while b"segmented" not in text:
        assert select.select([process.stderr], [], [], 60)[0]
        more = os.read(process.stderr.fileno(), 4096)
        assert more
        text += more
    assert process.poll() is None


@pytest.mark.parametrize("words", [ENDLESS, [*ENDLESS[:-2], "--pcap", "run.pcap"]])
def test_a_full_disk_is_a_clear_error(rocemu, tmp_path, words):
    script = 'mount -t tmpfs -o size=1M tmpfs "$0" && cd "$0" && exec "$@"'
    on_small_disk = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, tmp_path]
    if subprocess.run([*on_small_disk, "true"], check=False).returncode:
        pytest.skip("cannot mount a small file system")
    line = [*on_small_disk, *rocemu.command(*words, "--json")]
    done = subprocess.run(line, capture_output=True, text=True, timeout=60, check=False)
    outcome = json.loads(done.stdout)
    assert (done.returncode, outcome["status"]) == (1, "failure")
    assert words[-1] in outcome["errors"][0]
    assert "No space left" in outcome["errors"][0]


@pytest.mark.unsanitized
@pytest.mark.parametrize("out", [[], ["--out", "run.db", "--overwrite"]])
def test_memory_does_not_grow_with_iterations(rocemu, out):
    def peak_kib(iterations):
        line = rocemu.command(*split("bench all_reduce --ranks 4 -b 4K -n"), iterations, *out)
        done = subprocess.run(
            ["time", "-f", "%M", *line],
            cwd=rocemu.directory,
            capture_output=True,
            check=True,
        )
        return int(done.stderr.split()[-1])

    assert peak_kib(5000) < 1.1 * peak_kib(500)


def test_csv_has_the_same_rows_and_no_formulae(rocemu, tmp_path):
    name = '=HYPERLINK("x","a,b")'
    config = rocemu.config(*SMALL[1:])
    config = json.loads(
        json.dumps(config).replace(
            json.dumps(config["devices"][0]["ethernets"][0]["name"]), json.dumps(name)
        )
    )
    tables = rocemu.tables("all", "run", config, "--out", "run.db")
    rocemu("report", "run.db", "--csv", "csv")
    assert tables["ports"][0]["nic_name"] == name
    for table, rows in tables.items():
        with (tmp_path / f"csv/{table}.csv").open(newline="") as file:
            lines = list(csv.DictReader(file))
        for row, line in zip(rows, lines, strict=True):
            assert {key for key, cell in line.items() if cell} == row.keys()
            for key, value in row.items():
                if isinstance(value, str):
                    assert line[key] == ("'" + name if value == name else value)
                else:
                    assert float(line[key]) == pytest.approx(value)


def test_other_files_are_refused(rocemu, tmp_path):
    rocemu(*SMALL, "--out", "newer.db")
    (tmp_path / "cut.db").write_bytes((tmp_path / "newer.db").read_bytes()[:10000])
    query(tmp_path / "newer.db", "PRAGMA user_version = 2")
    query(tmp_path / "other.db", "CREATE TABLE run (key, value)")
    (tmp_path / "text.db").write_text("not a database, but long enough to be read as one")
    for name, cause in {
        "missing.db": "No such file",
        "newer.db": "format 2",
        "other.db": "not a rocemu results file",
        "text.db": "not a database",
        "cut.db": "malformed",
    }.items():
        message = rocemu("report", name, status=2).stderr
        assert name in message
        assert cause in message


def test_a_damaged_table_is_not_taken_for_an_empty_one(rocemu, tmp_path):
    rocemu(*SMALL, "--out", "run.db")
    ((size,),) = query(tmp_path / "run.db", "PRAGMA page_size")
    ((page,),) = query(
        tmp_path / "run.db", "SELECT rootpage FROM sqlite_schema WHERE name='diagnosis'"
    )
    with (tmp_path / "run.db").open("r+b") as file:
        file.seek(size * (page - 1))
        file.write(bytes(size))
    assert "malformed" in rocemu("report", "run.db", status=2).stderr
    assert "malformed" in rocemu("report", "run.db", "run.db", status=2).stderr


def test_a_diagnosis_that_is_not_text_is_left_blank(rocemu, tmp_path):
    rocemu(*split("bench all_reduce -b 64K --out run.db"))
    with contextlib.closing(sqlite3.connect(tmp_path / "run.db")) as database, database:
        database.execute(
            "UPDATE diagnosis SET cause = CAST(x'ff' AS TEXT), share = 70, place = 'here',"
            " evidence = x'00', advice = NULL"
        )
    assert "70% of the lost time, at here\n" in rocemu("report", "run.db").stdout


def test_an_unknown_table_is_refused_before_the_run(rocemu, tmp_path):
    message = rocemu(*ENDLESS, "--tables", "summary,qpair", status=2).stderr
    assert '"qpair"' in message
    assert "qpairs" in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "testbed", "limit"),
    [
        ("all_reduce --ranks 2 -b 16M", fabric(), "The line rate was the limit"),
        ("all_reduce -b 64K", fabric(), "to latency, at test port"),
        ("all_reduce -b 4M --timeout 1ms", fabric(loss=0.01), "to loss, at switch port"),
        ("alltoall -b 8M", fabric(topology=NARROW), "to oversubscription, at leaf"),
    ],
)
def test_the_last_line_says_what_limited_the_run(rocemu, flags, testbed, limit):
    assert limit in rocemu("bench", *flags.split(), "--testbed", testbed).stdout.splitlines()[-1]
