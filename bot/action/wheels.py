"""Makes a stranger's wheel safe to install.

A wheel is installed outside the sandbox, and the installer starts the environment's interpreter.
So a `.pth` file, a script named `python` or a dependency would run there. The copy made here has
only the `tvm` package, which nothing imports outside the sandbox, and dependencies that we know.
"""

import re
import shutil
import zipfile
from email.parser import BytesHeaderParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import sys_tags
from packaging.utils import canonicalize_name, parse_wheel_filename

from bot.downloads.archives import safe_name
from workers.versions.wheels import VERSION_FILE, named_commit

LARGEST_UNPACKED = 1500 << 20
TVM_DEPENDENCIES = (
    *("apache-tvm-ffi", "cloudpickle", "ml-dtypes", "numpy", "packaging", "psutil", "scipy"),
    *("tornado", "typing-extensions"),
)
_PACKAGE = re.compile(r"(tvm|\w*tvm\w*\.libs)/")


def runs_here(name: str) -> bool:
    """Whether this is the file name of a wheel of TVM for this machine."""
    try:
        project, _, _, tags = parse_wheel_filename(name)
    except ValueError:
        return False
    return project in ("apache-tvm", "tvm") and not tags.isdisjoint(sys_tags())


def commit_of(wheel: Path) -> str | None:
    """The commit that the wheel says it was built from, abbreviated."""
    with zipfile.ZipFile(wheel) as archive:
        if VERSION_FILE not in archive.namelist():
            return None
        with archive.open(VERSION_FILE) as file:
            return named_commit(file.read(1 << 16).decode(errors="replace"))


def copy_package_only(wheel: Path, copy: Path) -> None:
    """`copy` has the wheel's own file name. Raises ValueError if the wheel cannot be used."""
    project, version, _, _ = parse_wheel_filename(copy.name)
    info = f"{project.replace('-', '_')}-{version}.dist-info"
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(copy, "w") as target:
        if sum(member.file_size for member in source.infolist()) > LARGEST_UNPACKED:
            raise ValueError("it is too large")
        for name in dict.fromkeys(source.namelist()):
            if _PACKAGE.match(name) and safe_name(name) == name:
                with source.open(name) as content, target.open(name, "w") as out:
                    shutil.copyfileobj(content, out)
        needs = "".join(f"Requires-Dist: {each}\n" for each in _dependencies(source))
        about = f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n{needs}"
        target.writestr(f"{info}/METADATA", about)
        target.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\n")
        target.writestr(f"{info}/RECORD", "")


def _dependencies(wheel: zipfile.ZipFile) -> list[str]:
    [name] = [each for each in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", each)]
    with wheel.open(name) as file:
        headers = BytesHeaderParser().parsebytes(file.read(1 << 20))
    stated = (Requirement(str(line)) for line in headers.get_all("Requires-Dist", ()))
    needed = [each for each in stated if not each.marker or each.marker.evaluate({"extra": ""})]
    for each in needed:
        if each.url or canonicalize_name(each.name) not in TVM_DEPENDENCIES:
            raise ValueError(f"it needs {each.name}, which is not one of TVM's usual dependencies")
    return [f"{each.name}{each.specifier}" for each in needed]
