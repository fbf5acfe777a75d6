"""Finds the tests that must have the machine to themselves, so that nobody has to mark them.

Those are the tests that use the wall clock, devices, MPI, namespaces, signals or a server. Each is
known by a sign in its own code, its parameters, or any fixture, helper or constant that it reaches.
"""

import ast
import functools
import inspect
import re
from pathlib import Path

HERE = Path(__file__).parent
MARKS = {"pci", "threaded"}
HELPERS = {"guest", "links", "wall"}
RUNNERS = {"examples"}  # what they run is a parameter, and that decides
SIGN = re.compile(
    r"""
    \b(ring|memif|af_packet|af_xdp|vdev):\S | testbeds/ring
    | ['"]device['"]:[ ][^{]  # of a testbed's port; in a config's flow it is an object
    | mpirun | netns | unshare
    | serve['",]*[ ]['"]?-- | \$[ ]rocemu[ ]serve | --http\b(?!",[ ]"off")
    | \b(sleep|monotonic|send_signal|kill|killpg)\(
    """,
    re.VERBOSE,
)


@functools.cache
def definitions(module):
    """For each top-level name of a module in this folder: its code, and the names that it uses."""
    path = HERE / f"{module}.py"
    source = path.read_text() if path.exists() else ""
    lines = source.splitlines()
    found = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom):
            found |= {a.asname or a.name: ("", {(node.module, a.name)}) for a in node.names}
        elif isinstance(node, ast.Import):
            for alias in node.names:
                whole = {(alias.name, name) for name in definitions(alias.name)}
                found[alias.asname or alias.name] = ("", whole)
        else:
            # An argument may name a fixture.
            used = {(module, n.id) for n in ast.walk(node) if isinstance(n, ast.Name)}
            used |= {(module, n.arg) for n in ast.walk(node) if isinstance(n, ast.arg)}
            code = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            found |= dict.fromkeys(names_defined_by(node), (code, used))
    return found


def names_defined_by(node):
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    names = (n for n in ast.walk(node) if isinstance(n, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


@functools.cache
def reaches_a_sign(module, name):
    pending, seen = {(module, name)}, set()
    while pending:
        module, name = place = pending.pop()
        seen.add(place)
        if module in RUNNERS:
            continue
        code, used = definitions(module).get(name, ("", set()))
        if module in HELPERS or SIGN.search(code):
            return True
        pending |= used - seen
    return False


def text_of(parameter):
    """A file, such as a page of the manual, stands for what is in it."""
    is_file = isinstance(parameter, Path) and parameter.is_file()
    return parameter.read_text(errors="replace") if is_file else repr(parameter)


def is_serial(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else []
    module = inspect.getmodule(item.function).__name__
    test = item.cls.__name__ if item.cls else item.originalname
    return (
        any(mark.name in MARKS for mark in item.iter_markers())
        or any(reaches_a_sign(module, name) for name in (test, *item.fixturenames))
        or any(SIGN.search(text_of(parameter)) for parameter in parameters)
    )
