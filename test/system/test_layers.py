import subprocess

import pytest

from harness import ROOT


@pytest.mark.parametrize(
    ("includes", "problem"),
    [
        ({"nic/a.c": "nic/a", "nic/b.c": "roce/c"}, ""),
        ({"roce/c.h": "nic/a"}, "lib/roce/c.h:1: roce may not include nic/"),
        ({"nic/a.c": "nic/b", "nic/b.h": "nic/a"}, "a circle of includes: nic/"),
        ({"engine/a.c": "base/b"}, "lib/engine: not in scripts/check-layers"),
    ],
)
def test_the_layer_check_names_includes_that_point_the_wrong_way(tmp_path, includes, problem):
    for name, header in includes.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}.h"\n')
    line = [ROOT / "scripts/check-layers", tmp_path]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert done.returncode == bool(problem)
    assert problem in done.stderr
