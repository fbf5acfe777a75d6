import subprocess

import pytest

from harness import ROOT, Rocemu
from serial import is_serial

pytest.register_assert_rewrite("links")


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(items):
    for item in filter(is_serial, items):
        item.add_marker("serial")


@pytest.fixture
def rocemu(tmp_path):
    return Rocemu(tmp_path)


@pytest.fixture
def build_plugin(tmp_path):
    def build(source):
        (tmp_path / "mine.c").write_text(source)
        command = ["cc", "-Wall", "-Werror", "-shared", "-fPIC", f"-I{ROOT / 'include'}"]
        subprocess.run([*command, "-o", "mine.so", "mine.c"], cwd=tmp_path, check=True)
        return "./mine.so"

    return build
