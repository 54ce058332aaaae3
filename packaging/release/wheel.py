"""The wheel of a target: a Python package that holds the programs, and starts them."""

import base64
import hashlib
import re
from pathlib import Path

from files import File, Tree, under, write_zip
from project import PROGRAMS, ROOT, Project, ReleaseError
from targets import Target

PYPI_SIZE_LIMIT = 100_000_000


def python_version(project: Project) -> str:
    """The version in Python's spelling, in which 1.0.0-rc.1 is 1.0.0rc1."""
    parts = re.fullmatch(r"([\d.]+)(?:-(alpha|beta|rc)\.(\d+))?", project.version)
    if not parts:
        raise ReleaseError(
            f"a wheel cannot have the version {project.version}; "
            "end a pre-release with -alpha.N, -beta.N or -rc.N"
        )
    release, stage, number = parts.groups("")
    return release + {"alpha": "a", "beta": "b"}.get(stage, stage) + number


def path(project: Project, target: Target) -> str:
    return f"pypi/tenterhook-{python_version(project)}-py3-none-{'.'.join(target.wheel_tags)}.whl"


def write(project: Project, target: Target, common: Tree, folder: Path) -> None:
    launcher = {file.name: File(file.read_bytes()) for file in ROOT.glob("packaging/wheel/*/*.py")}
    info_folder = f"tenterhook-{python_version(project)}.dist-info"
    tree = under("tenterhook", {**common, **launcher}) | under(info_folder, info(project, target))
    record = "".join(record_line(name, file.content) for name, file in tree.items())
    tree[f"{info_folder}/RECORD"] = File(f"{record}{info_folder}/RECORD,,\n".encode())

    destination = folder / path(project, target)
    write_zip(destination, tree, project)
    size = destination.stat().st_size
    if project.profile == "release" and size > PYPI_SIZE_LIMIT:
        raise ReleaseError(
            f"{destination.name} has {size} bytes, and PyPI takes {PYPI_SIZE_LIMIT}; "
            "make the programs or pins/toolbox smaller"
        )


def info(project: Project, target: Target) -> Tree:
    metadata = [
        "Metadata-Version: 2.1",
        "Name: tenterhook",
        f"Version: {python_version(project)}",
        f"Summary: {project.description}",
        f"Keywords: {','.join(project.keywords)}",
        f"License: {project.license}; the Debian packages in it have their own licences",
        "Requires-Python: >=3.8",
        "Description-Content-Type: text/markdown",
    ]
    if project.repository:
        metadata.append(f"Project-URL: Source, {project.repository}")
    metadata += ["", (ROOT / "packaging/package-readme.md").read_text()]

    wheel = ["Wheel-Version: 1.0", "Generator: scripts/release", "Root-Is-Purelib: false"]
    wheel += [f"Tag: py3-none-{tag}" for tag in target.wheel_tags]

    entry_points = ["[console_scripts]"]
    entry_points += [f"{name} = tenterhook:run_{name.replace('-', '_')}" for name in PROGRAMS]

    files = {"METADATA": metadata, "WHEEL": wheel, "entry_points.txt": entry_points}
    return {name: File("\n".join([*lines, ""]).encode()) for name, lines in files.items()}


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"
