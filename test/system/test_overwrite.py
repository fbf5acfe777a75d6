"""An old file goes only when the new one is whole."""

import json
import os
import resource
import stat
import subprocess
from shlex import split

import pytest

SMALL = split("bench all_reduce --ranks 2 -b 64K")
ENDLESS = split("bench alltoall --ranks 8 -b 64K -n 100000000")
OLD = b"precious"


def with_room(rocemu, size, *words):
    """No file can grow past `size`. Writes then fail as they do on a full disk."""
    done = subprocess.run(
        rocemu.command(*words, "--overwrite"),
        cwd=rocemu.directory,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert done.returncode == 1, done.stderr
    # SQLite forgets the cause if it is a commit that fails.
    assert "File too large" in done.stderr or "disk I/O error" in done.stderr
    return done


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("report run.db --html old", "old"),
        ("report run.db --html link", "old"),
        ("report run.db --html new", "old"),
        ("report run.db --csv .", "summary.csv"),
        ("predict config.json --out old", "old"),
        ("run config.json --out old", "old"),
        ("run config.json --out new --pcap old", "old"),
        ("run config.json --vary seed=1,2 --out .", "point-0000.db"),
        ("qualify --ports 2 --tests latency --junit old", "old"),
        ("qualify --ports 2 --tests latency --html old", "old"),
    ],
)
def test_a_write_that_fails_changes_nothing(rocemu, tmp_path, words, name):
    (tmp_path / "config.json").write_text(rocemu(*SMALL, "--print-config").stdout)
    rocemu(*SMALL, "--out", "run.db")
    (tmp_path / name).write_bytes(OLD)
    (tmp_path / "link").symlink_to(name)
    before = contents(tmp_path)
    with_room(rocemu, 200, *words.split())
    assert contents(tmp_path) == before


def test_csv_files_are_replaced_together(rocemu, tmp_path):
    rocemu(*SMALL, "--out", "old.db")
    rocemu("report", "old.db", "--csv", "csv")
    rocemu(*SMALL, "-n", 100, "--out", "new.db")
    before = contents(tmp_path)
    assert "summary.csv" not in with_room(rocemu, 4096, "report", "new.db", "--csv", "csv").stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("flag", ["--out", "--pcap"])
def test_a_run_that_fills_the_disk_keeps_both_files(rocemu, tmp_path, flag):
    (tmp_path / "old").write_bytes(OLD)
    errors = with_room(rocemu, 400_000, *ENDLESS, flag, "old").stderr
    assert (tmp_path / "old").read_bytes() == OLD
    (partial,) = tmp_path.glob("old.partial-????????")
    assert partial.name in errors
    if flag == "--out":
        assert rocemu.json("report", partial)["status"] == "failure"
    else:
        assert partial.stat().st_size == 400_000


def test_the_log_of_an_old_database_returns_with_it(rocemu, tmp_path):
    for name in ("run.db", "run.db-wal"):
        (tmp_path / name).write_text(name)
    before = contents(tmp_path)
    with_room(rocemu, 200, *SMALL, "--out", "run.db")
    assert contents(tmp_path) == before


def test_a_refused_run_keeps_the_old_capture(rocemu, tmp_path):
    (tmp_path / "old.pcap").write_bytes(OLD)
    os.mkfifo(tmp_path / "pipe")
    rocemu(*SMALL, "--pcap", "old.pcap", "--out", "pipe", "--overwrite", status=2)
    assert contents(tmp_path) == {tmp_path / "old.pcap": OLD}


def test_a_replaced_file_keeps_its_link_and_mode_and_leaves_no_copy(rocemu, tmp_path):
    for name in ("run.db", "run.db-wal", "run.pcap", "page"):
        (tmp_path / name).write_bytes(OLD)
    (tmp_path / "page").chmod(0o600)
    (tmp_path / "link").symlink_to("page")
    rocemu(*SMALL, "--out", "run.db", "--pcap", "run.pcap", "--overwrite")
    rocemu("report", "run.db", "--html", "link", "--overwrite")
    assert sorted(os.listdir(tmp_path)) == ["link", "page", "run.db", "run.pcap"]
    assert (tmp_path / "page").read_text().startswith("<!DOCTYPE html>")
    assert stat.S_IMODE((tmp_path / "page").stat().st_mode) == 0o600


def test_verdicts_are_printed_though_their_file_cannot_be_written(rocemu):
    words = split("qualify --ports 2 --tests latency --junit tests.xml --json")
    printed = json.loads(with_room(rocemu, 200, *words).stdout)
    assert (printed["status"], printed["tests"][0]["name"]) == ("failure", "latency")


def test_a_shorter_sweep_names_the_points_that_it_leaves(rocemu):
    rocemu(*SMALL, "--vary", "seed=1,2,3", "--out", "sweep")
    done = rocemu(*SMALL, "--vary", "seed=1,2", "--out", "sweep", "--overwrite")
    assert "point-0002.db" in done.stderr
