"""Turn text files into C strings: page.css becomes `const unsigned char page_css[]`."""

import sys
from pathlib import Path

for path in map(Path, sys.argv[1:]):
    numbers = ",".join(map(str, path.read_bytes() + b"\0"))
    print(f"const unsigned char {path.name.replace('.', '_')}[] = {{{numbers}}};")
