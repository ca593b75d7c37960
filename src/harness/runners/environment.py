# Makes a virtual environment that falls back on the packages of the Python that runs this.
import importlib.util
import site
import sys
import sysconfig
import venv
from pathlib import Path

folder: Path = Path(sys.argv[1])
venv.create(folder, symlinks=True, with_pip=importlib.util.find_spec("pip") is None)
packages: Path = next(folder.glob("lib/*/site-packages"))
(packages / "zz_fallback.pth").write_text("\n".join(site.getsitepackages()))

# A program such as pytest names its interpreter, which must now be this environment's.
for theirs in Path(sysconfig.get_path("scripts")).glob("*"):
    own: Path = folder / "bin" / theirs.name
    if theirs.is_file() and theirs.stat().st_size < 4096 and not own.exists():
        first, _, rest = theirs.read_bytes().partition(b"\n")
        if first.startswith(b"#!") and b"python" in first:
            own.write_bytes(b"#!/usr/bin/env python\n" + rest)
            own.chmod(0o755)
