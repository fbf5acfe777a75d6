"""The examples of a page of the manual. docs/internals/testing.rst gives the rules for them."""

import os
import re
import subprocess
import textwrap
from dataclasses import dataclass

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


@dataclass
class Command:
    text: str
    shown: str
    indent: str
    output_span: tuple

    def run(self, directory):
        """What a terminal would show."""
        status = re.search(r"# exits with (\d+)$", self.text)
        # A file, not a pipe, so that a server which the command leaves running holds nothing up.
        log = directory.parent / "output"
        with log.open("w") as output:
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", self.text],
                cwd=directory,
                env={**os.environ, "PATH": f"{BINARY.parent}:{os.environ['PATH']}"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                timeout=300,
                check=False,
            )
        printed = log.read_text()
        log.unlink()
        assert done.returncode == (int(status[1]) if status else 0), f"{self.text}\n{printed}"
        return printed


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
    for block in BLOCK.finditer(text):
        if block["name"]:
            (directory / block["name"]).write_text(textwrap.dedent(block["body"]).strip() + "\n")
        elif block["language"] == "console":
            for found in COMMAND.finditer(text, *block.span("body")):
                command = Command(
                    found["text"], found["output"], found["indent"], found.span("output")
                )
                yield command, command.run(directory)


def with_outputs(text, outputs):
    """The page, with each of these commands followed by what it printed."""
    for command, printed in reversed(outputs):
        start, end = command.output_span
        lines = "".join(f"{line.rstrip()}\n" for line in printed.strip("\n").splitlines())
        text = text[:start] + textwrap.indent(lines, command.indent) + text[end:]
    return text
