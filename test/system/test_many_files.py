"""`report` takes more files than a process may have open."""

import json
import resource
import subprocess

from test_html import document

FILES = 101
MOST_OPEN = 32


def test_every_file_is_in_the_text_the_json_and_the_page(rocemu, tmp_path):
    rocemu("bench", "broadcast", "--ranks", 2, "-b", "8K", "--out", "run.db")
    names = [f"{number}.db" for number in range(FILES)]
    for name in names:
        (tmp_path / name).hardlink_to(tmp_path / "run.db")

    def report(*words):
        return subprocess.run(
            rocemu.command("report", *names, *words),
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_OPEN, MOST_OPEN)),
        ).stdout

    rows = [line.split()[0] for line in report().splitlines() if not line.startswith("#")]
    assert rows == names + names
    printed = json.loads(report("--json", "--html", "all.html"))
    assert [row["run"] for row in printed["tables"]["summary"]] == names
    page = {
        part["heading"]: part["parts"][0] for part in document(tmp_path / "all.html")["sections"]
    }
    assert [(row["run"], row["data_size"]) for row in page["summary"]["rows"]] == [
        (name, 8192) for name in names
    ]
    assert [row["status"] for row in page["runs"]["rows"]] == ["success"] * FILES
