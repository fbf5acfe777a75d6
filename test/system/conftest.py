import pytest

from harness import Rocemu


@pytest.fixture
def rocemu(tmp_path):
    return Rocemu(tmp_path)
