"""What `rocemu --help` and `rocemu COMMAND --help` say."""

import functools
import re
import subprocess
from typing import NamedTuple

from harness import BINARY

ENTRY = re.compile(r"^  ((?:-\w, )?(--[\w-]+|[A-Z]+)\S*)(.*(?:\n {3}.*)*)", re.MULTILINE)


class Entry(NamedTuple):
    synopsis: str
    text: str


def help_of(*words):
    return subprocess.check_output([BINARY, *words, "--help"], text=True)


COMMANDS = re.findall(r"^  (\w+) ", help_of(), re.MULTILINE)


@functools.cache
def entries(command):
    """Each option and operand, by its long name."""
    found = ENTRY.findall(help_of(command))
    return {name: Entry(synopsis, " ".join(text.split())) for synopsis, name, text in found}
