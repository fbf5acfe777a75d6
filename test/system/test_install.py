"""What `meson install` leaves works outside the checkout, and without root."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BINARY, ROOT
from usage import COMMANDS, entries

BUILD = BINARY.parents[1]
NOBODY = 65534

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not (BUILD / "build.ninja").exists(), reason="ROCEMU is not in a build"),
]


@pytest.fixture(scope="module")
def prefix():
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        subprocess.run(["ninja", "-C", BUILD, "packaging/rocemu.1"], check=True)
        subprocess.run(
            ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", directory], check=True
        )
        [program] = Path(directory).glob("**/bin/rocemu")
        (program.parents[1] / "home").mkdir()
        (program.parents[1] / "home").chmod(0o777)
        yield program.parents[1]


def shell(prefix, command):
    """Runs in a directory of its own, as an ordinary user, with only the installed rocemu."""
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    done = subprocess.run(
        ["bash", "-ec", command],
        cwd=prefix / "home",
        env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "PREFIX": str(prefix)},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
        **user,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_runs_on_both_clocks_and_reports(prefix):
    shell(prefix, "rocemu bench all_reduce -b 1M --out a.db; rocemu report a.db --html a.html")
    assert "bus-bandwidth" in (prefix / "home/a.html").read_text()

    output = shell(
        prefix,
        "rocemu bench all_reduce -b 1M --ports 2 --unshaped --timeout 2s --json"
        " --testbed $PREFIX/share/doc/rocemu/conf/testbeds/ring.json",
    )
    assert (json.loads(output)["status"], json.loads(output)["clock"]) == ("success", "wall")


@pytest.mark.parametrize(
    ("command", "table"),
    [
        ("train llama3-8b --tp 2 --layers 1 --seq 64", "steps"),
        ("flows --ranks 2 --sizes websearch --duration 1ms", "slowdown"),
    ],
)
def test_built_in_models_and_sizes_need_no_checkout(prefix, command, table):
    assert json.loads(shell(prefix, f"rocemu {command} --json"))["tables"][table]


def test_example_plug_in_builds_with_pkg_config_and_loads(prefix):
    output = shell(
        prefix,
        """
        export PKG_CONFIG_PATH=$PREFIX/share/pkgconfig
        flags=$(pkg-config --define-variable=prefix=$PREFIX --cflags rocemu)
        cc -shared -fPIC $flags -o aimd.so $PREFIX/share/doc/rocemu/examples/aimd.c
        rocemu bench gather -b 1M --cc ./aimd.so --json
        """,
    )
    assert json.loads(output)["status"] == "success"


def test_dissector_is_installed(prefix):
    source = (ROOT / "contrib/wireshark/mrc.lua").read_text()
    assert shell(prefix, "cat $PREFIX/share/rocemu/mrc.lua") == source


def test_sonic_plug_in_is_installed(prefix):
    names = shell(prefix, "cd $PREFIX/share/rocemu/sonic; ls testbed.json rocemu_sonic/plugin.py")
    assert names.split() == ["rocemu_sonic/plugin.py", "testbed.json"]


def complete(prefix, *words):
    output = shell(
        prefix,
        f"""
        . $PREFIX/share/bash-completion/completions/rocemu
        COMP_WORDS=(rocemu {shlex.join(words)}) COMP_CWORD={len(words)}
        _rocemu rocemu {shlex.quote(words[-1])}
        echo "${{COMPREPLY[@]}}"
        """,
    )
    return output.split()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["qu"], ["qualify"]),
        (["bench", "--ra"], ["--ranks"]),
        (["bench", "--ipv6", "allt"], ["alltoall", "alltoallv"]),
        (["bench", "--verb", ""], ["write", "send"]),
        (["bench", "--verb", "=", "s"], ["send"]),
        (["perftest", "-m", "2"], ["256", "2048"]),
        (["report", "--tables", "summary,dr"], ["summary,drops"]),
        (["bench", "--out", "all"], []),
        (["run", ""], []),
        (["nonsense", "-"], []),
    ],
)
def test_completion(prefix, words, expected):
    assert complete(prefix, *words) == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_completion_offers_every_option(prefix, command):
    options = [name for name in entries(command) if name.startswith("--")]
    assert complete(prefix, command, "--") == options


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_explains_every_option(prefix, command):
    page = (prefix / "share/man/man1/rocemu.1").read_text()
    section = page.split(f".SH ROCEMU {command.upper()}\n")[1].split("\n.SH ")[0]
    text = " ".join(re.sub(r"\\f[BP]|\\&?", "", section.replace("\\(aq", "'")).split())
    for name, entry in entries(command).items():
        assert name == "--help" or f"{entry.synopsis} {entry.text} ".replace("`", "") in text


def test_service_starts_the_installed_program(prefix):
    unit = (prefix / "lib/systemd/system/rocemu.service").read_text()
    [program] = [
        line.split("=")[1].split()[0] for line in unit.splitlines() if "ExecStart=" in line
    ]
    assert str(prefix / "bin/rocemu").endswith(program)
