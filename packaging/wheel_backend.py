"""Lets pip install litl-ng, as a PEP 517 backend that needs only Python's own library.

It builds a copy of the source with configure and make. The wheel holds the package litl, with the commands and
libraries in its folders bin and lib. pip's --config-settings=configure=WORDS gives configure more arguments."""
from __future__ import annotations

import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Optional, Union

Settings = Optional[dict[str, Union[str, list[str]]]]

SOURCE = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"AC_INIT\(\[litl-ng\], \[(.*?)\]", (SOURCE / "configure.ac").read_text("utf-8"))[0]
STEM = f"litl_ng-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: litl-ng
Version: {VERSION}
Summary: Records and analyses traces of HPC programs
License: BSD-2-Clause
Requires-Python: >=3.9
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
Requires-Dist: pyarrow>=14; extra == "pandas"
"""

# Commands, and the Debian packages that have them.
AUTOTOOLS = {"autoreconf": "autoconf", "automake": "automake", "libtoolize": "libtool", "pkg-config": "pkg-config"}
TOOLS = {"make": "make"}

# What a build in the source folder may have left there.
PRODUCTS = ("*.o", "*.lo", "*.la", "*.a", ".libs", ".deps", ".dirstamp", "__pycache__", "*.litl")
# Naming these leaves out builds and virtual environments.
FOLDERS = ("bench", "build-aux", "doc", "examples", "m4", "man", "packaging", "src", "tests", "utils")
FILES = ("COPYING", "Makefile.am", "NEWS", "README.md", "configure.ac", "dev", "pyproject.toml")
GENERATED = ("Makefile.in", "aclocal.m4", "config.h.in", "configure")


def is_tarball() -> bool:
    """A checkout's configure may be older than its sources."""
    return not (SOURCE / ".git").exists() and all((SOURCE / name).exists() for name in GENERATED)


def require(tools: dict[str, str], others: list[str]) -> None:
    missing = [package for tool, package in tools.items() if not shutil.which(tool)] + others
    if missing:
        sys.exit(f"litl-ng is built from source, and needs these first. In Debian:\n  apt-get install {' '.join(missing)}")


def require_build_tools() -> None:
    compilers = shlex.split(os.environ.get("CC", ""))[:1] or ["gcc", "cc", "clang"]
    others = [] if any(map(shutil.which, compilers)) else ["gcc", "libc6-dev"]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        others.append("python3-dev")
    require(TOOLS if is_tarball() else AUTOTOOLS | TOOLS, others)


def run(command: list[str], folder: Path) -> None:
    print(shlex.join(command), flush=True)
    if subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL).returncode:
        sys.exit(f"{command[0]} failed, as it says above. To give configure an option, add one such as this to pip's:\n"
                 "  --config-settings=configure=--without-hwloc")


def copy_source(to: Path) -> None:
    to.mkdir()
    for name in FOLDERS:
        if name != "build-aux" or is_tarball():
            shutil.copytree(SOURCE / name, to / name, ignore=shutil.ignore_patterns(*PRODUCTS))
    for name in FILES + (GENERATED if is_tarball() else ()):
        shutil.copy2(SOURCE / name, to)
    if not is_tarball():
        run(["autoreconf", "-fi"], to)
        shutil.rmtree(to / "autom4te.cache", ignore_errors=True)


def tag() -> str:
    platform = re.sub(r"\W", "_", sysconfig.get_platform())
    python = "cp%d%d" % sys.version_info[:2]
    return f"{python}-{python}{sys.abiflags}-{platform}" if "t" in sys.abiflags else f"cp39-abi3-{platform}"


def members(prefix: Path) -> Iterator[tuple[str, Path]]:
    """Gives names in the wheel for the files of an installation. A wheel holds no links."""
    for path in sorted(prefix.glob("lib/python/litl/*")):
        if path.is_file():
            yield f"litl/{path.name}", path
    for path in sorted(prefix.glob("bin/litl_*")):
        yield f"litl/bin/{path.name}", path
    for path in [prefix / "lib/liblitl.so.0", *sorted(prefix.glob("lib/liblitl-*.so"))]:
        yield f"litl/lib/{path.name}", path


def pack(prefix: Path, folder: Path) -> str:
    """Makes a wheel of what make install has put in `prefix`, and gives its name."""
    name, info, record = f"{STEM}-{tag()}.whl", f"{STEM}.dist-info", []
    scripts = "".join(f"{path.name} = litl._commands:launch\n" for path in sorted(prefix.glob("bin/litl_*")))
    with zipfile.ZipFile(folder / name, "w") as wheel:

        def add(member: str, content: bytes, is_executable: bool = False) -> None:
            entry = zipfile.ZipInfo(member)
            entry.external_attr = (0o100755 if is_executable else 0o100644) << 16
            wheel.writestr(entry, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            record.append(f"{member},sha256={digest},{len(content)}\n")

        for member, path in members(prefix):
            add(member, path.read_bytes(), bool(path.stat().st_mode & 0o100))
        add(f"{info}/COPYING", (SOURCE / "COPYING").read_bytes())
        add(f"{info}/METADATA", METADATA.encode())
        add(f"{info}/WHEEL", f"Wheel-Version: 1.0\nGenerator: litl-ng\nRoot-Is-Purelib: false\nTag: {tag()}\n".encode())
        add(f"{info}/entry_points.txt", f"[console_scripts]\n{scripts}".encode())
        add(f"{info}/RECORD", f"{''.join(record)}{info}/RECORD,,\n".encode())
    return name


def configure_words(settings: Settings) -> list[str]:
    given = dict(settings or {})
    words = given.pop("configure", [])
    if given:
        sys.exit(f"litl-ng has no setting {', '.join(given)}; its only one is configure")
    return shlex.split(words if isinstance(words, str) else " ".join(words))


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    words = configure_words(config_settings)
    require_build_tools()
    with tempfile.TemporaryDirectory() as temporary:
        source, stage = Path(temporary, "source"), Path(temporary, "stage")
        copy_source(source)
        # Commands and libraries find each other by relative paths. Nothing must be found under this prefix.
        layout = ["--prefix=/nonexistent", "--libdir=/nonexistent/lib", "PYTHONDIR=/nonexistent/lib/python"]
        # Debug information would name a source that is gone.
        flags = f"CFLAGS={os.environ.get('CFLAGS', '-O3')}"
        run(["./configure", "--disable-dependency-tracking", flags, *words, *layout, "--with-python",
             f"PYTHON={sys.executable}"], source)
        # Unpacking may have changed the files' times, and autotools need not be here.
        make = ["make", "ACLOCAL=:", "AUTOCONF=:", "AUTOHEADER=:", "AUTOMAKE=:"]
        run(make if "-j" in os.environ.get("MAKEFLAGS", "") else [*make, f"-j{min(len(os.sched_getaffinity(0)), 8)}"], source)
        run([*make, "-j1", "install-exec", f"DESTDIR={stage}"], source)
        return pack(stage / "nonexistent", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    require({} if is_tarball() else AUTOTOOLS, [])
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary, STEM)
        copy_source(source)
        (source / "PKG-INFO").write_text(METADATA)
        with tarfile.open(Path(sdist_directory, f"{STEM}.tar.gz"), "w:gz") as archive:
            archive.add(source, STEM)
    return f"{STEM}.tar.gz"
