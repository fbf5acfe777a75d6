"""Tab, pressed in a real Bash."""

import os
import pty
import re
import subprocess

import pytest

from harness import BINARY, ROOT

# Ctrl-T prints the line as it stands, and empties it.
SETUP = f"""
. '{ROOT}/packaging/completion.bash'
bind -x '"\\C-t": printf "line<%s>\\n" "$READLINE_LINE"; READLINE_LINE='
echo ready$?
"""


@pytest.fixture(scope="module")
def press_tab(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "setup").write_text(SETUP)
    (home / "4 my.yaml").touch()
    (home / "bin").symlink_to(BINARY.parent)
    ours, theirs = pty.openpty()
    environment = {"HOME": str(home), "PATH": f"{BINARY.parent}:{os.environ['PATH']}"}

    def read_until(pattern):
        shown = ""
        while not (found := re.search(pattern, shown)):
            shown += os.read(ours, 4096).decode()
        return found

    def press(line):
        os.write(ours, f"{line}\t\x14".encode())
        return read_until("line<(.*)>\r?\n")[1]

    with subprocess.Popen(
        ["bash", "--rcfile", "setup", "-i"],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=home,
        env={**os.environ, **environment, "TERM": "dumb", "PS1": ""},
        start_new_session=True,
    ) as bash:
        os.close(theirs)
        read_until("ready0")
        yield press
        bash.kill()
    os.close(ours)


@pytest.mark.parametrize(
    ("typed", "added"),
    [
        ("rocemu be", "nch "),
        ("~/bin/rocemu be", "nch "),
        ("rocemu bench --rx", "-reordering "),
        ("rocemu bench -b 1M --ipv6 sendrecv_r", "ing "),
        ("rocemu bench gather allt", ""),
        ("rocemu bench gather --verb s", "end "),
        ("rocemu bench gather --verb=s", "end "),
        ("rocemu bench gather --cc sw", "ift "),
        ("rocemu bench gather --cc dcqcn:p", "aper "),
        ("rocemu bench gather --cc=dcqcn:p", "aper "),
        ("rocemu bench gather --cc dcqcn:", ""),
        ("rocemu bench --cc=dcqcn:paper sendrecv_r", "ing "),
        ("rocemu bench gather --cc ./4", r"\ my.yaml "),
        ("rocemu bench gather --tables=summary,dro", "ps "),
        ("rocemu bench gather --set fab", "ric."),
        ("rocemu bench gather --set ver", "b="),
        ("rocemu bench gather --vary cc=none,sw", "ift "),
        ("rocemu bench gather --ranks 4", ""),
        ("rocemu bench gather --testbed=4", r"\ my.yaml "),
        ("rocemu run 4", r"\ my.yaml "),
        ("rocemu run a.json ", "--"),
        ("rocemu report a.db 4", r"\ my.yaml "),
        ("rocemu qualify --tests ecn,lat", "ency "),
        ("rocemu perftest -R w", "rite "),
    ],
)
def test_tab_adds(press_tab, typed, added):
    assert press_tab(typed) == typed + added


def test_the_names_for_cc_are_those_that_it_takes(rocemu):
    def listed(spec):
        refusal = rocemu("bench", "gather", "--cc", spec, status=2).stderr
        names = re.search("; use (.*?)(, or the path.*)?$", refusal)[1]
        return re.split(", | or ", names)

    offered = rocemu("--complete", "bench", "--cc", "").stdout.split()
    assert sorted(offered) == sorted(listed("x") + [f"dcqcn:{name}" for name in listed("dcqcn:x")])
