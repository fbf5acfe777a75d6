"""The examples of a page of the manual. docs/internals/testing.rst gives the rules for them."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from harness import BINARY, ROOT

UPDATING = bool(os.environ.get("ROCEMU_UPDATE_MANUAL"))
BLOCK = re.compile(
    r"^(?P<indent> *)\.\. code(?:-block)?:: *(?P<language>\w+)\n"
    r"(?: +:name: *(?P<name>\S+)\n)?"
    r"(?P<body>(?:\n*(?P=indent) +.*\n)+)",
    re.MULTILINE,
)
COMMAND = re.compile(
    r"^(?P<indent> +)\$ (?P<text>(?:.*\\\n)*.*)\n(?P<output>(?:(?! +\$ ).*\n)*)", re.MULTILINE
)
ELLIPSIS = "..."
SERVER = re.compile(r"rocemu serve (?P<options>.*)&", re.DOTALL)
LOOPBACK = "127.0.0.1"
DEFAULT_ADDRESSES = f"{LOOPBACK}:50001", f"{LOOPBACK}:8443"
PATIENCE = 300


@dataclass
class Command:
    text: str
    shown: str
    indent: str
    output_span: tuple


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [f"{LOOPBACK}:{each.getsockname()[1]}" for each in sockets]


def replaced(text, olds, news):
    for old, new in zip(olds, news, strict=True):
        text = text.replace(old, new)
    return text


class Terminal:
    """Runs a page's commands. `rocemu serve ... &` runs until `kill $!` or the end of the page.

    Free ports stand in for the server's default ones, where a real server may be listening.
    """

    def __init__(self, directory):
        self.directory = directory
        self.addresses = free_addresses(len(DEFAULT_ADDRESSES))
        self.server = None

    def save(self, name, text):
        (self.directory / name).write_text(replaced(text, DEFAULT_ADDRESSES, self.addresses))

    def run(self, text):
        """What the terminal would show."""
        if text.startswith("kill $!"):
            self.stop_server()
            return ""
        # A file, not a pipe, so that a process which the command leaves running holds nothing up.
        log = self.directory.parent / "output"
        log.unlink(missing_ok=True)
        text = replaced(text, DEFAULT_ADDRESSES, self.addresses)
        if server := SERVER.fullmatch(text):
            self.start_server(server["options"], log)
        else:
            status = re.search(r"# exits with (\d+)$", text)
            process = self.start(text, log)
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
            wanted = int(status[1]) if status else 0
            assert process.returncode == wanted, f"{text}\n{log.read_text()}"
        return replaced(log.read_text(), self.addresses, DEFAULT_ADDRESSES)

    def start(self, text, log):
        # The tests' own Python has snappi.
        path = f"{BINARY.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        with log.open("w") as output:
            return subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", text],
                cwd=self.directory,
                env={**os.environ, "PATH": path, "no_proxy": LOOPBACK},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def start_server(self, options, log):
        assert not self.server, "the page must stop one server before it starts another"
        grpc, http = self.addresses
        self.server = self.start(f"exec rocemu serve --grpc {grpc} --http {http} {options}", log)
        deadline = time.monotonic() + PATIENCE
        while f"HTTP on {http}" not in log.read_text():
            assert self.server.poll() is None, log.read_text()
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def stop_server(self):
        server, self.server = self.server, None
        if server:
            server.terminate()
            assert server.wait(PATIENCE) == 0


def lines_of(text):
    """Without blank lines or padding, since a column's width may follow a figure left out."""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def shows(shown, printed):
    """Whether `shown` is `printed`, where "..." stands for any lines, or any part of one."""
    pattern = "".join(
        r"(?:.*\n)*?"
        if line == ELLIPSIS
        else ".*".join(map(re.escape, line.split(ELLIPSIS))) + r"\n"
        for line in lines_of(shown)
    )
    return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in lines_of(printed))))


def run_examples(text, scratch):
    """Run a page's commands in order, and give each with what it printed."""
    directory = scratch / "checkout"
    directory.mkdir()
    for name in ("conf", "contrib", "examples", "include"):
        (directory / name).symlink_to(ROOT / name)
    terminal = Terminal(directory)
    try:
        for block in BLOCK.finditer(text):
            if block["name"]:
                terminal.save(block["name"], textwrap.dedent(block["body"]).strip() + "\n")
            elif block["language"] == "console":
                for found in COMMAND.finditer(text, *block.span("body")):
                    command = Command(
                        found["text"], found["output"], found["indent"], found.span("output")
                    )
                    yield command, terminal.run(command.text)
    finally:
        terminal.stop_server()


def with_outputs(text, outputs):
    """The page, with each of these commands followed by what it printed."""
    for command, printed in reversed(outputs):
        start, end = command.output_span
        lines = "".join(f"{line.rstrip()}\n" for line in printed.strip("\n").splitlines())
        text = text[:start] + textwrap.indent(lines, command.indent) + text[end:]
    return text
