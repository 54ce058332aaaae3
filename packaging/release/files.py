"""Files in memory, and writing them so that the same files always give the same archive."""

import gzip
import hashlib
import io
import stat
import tarfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

from project import Project

# A debug build is large, and is packed only to be tried.
COMPRESSION_LEVELS = {"dev": 1, "release": 6}
ZIP_MADE_ON_UNIX = 3


@dataclass(frozen=True)
class File:
    content: bytes
    is_executable: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.is_executable else 0o644


# Files by their paths, in the order in which they are packed.
Tree = dict[str, File]


def under(folder: str, tree: Tree) -> Tree:
    return {f"{folder}/{path}": tree[path] for path in sorted(tree)}


def checksum_line(path: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {path}\n"


def tar_header(path: str, size: int, mode: int, date: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(path)
    header.size = size
    header.mode = mode
    header.mtime = date
    return header


def write_tar_gz(destination: Path, tree: Tree, project: Project) -> None:
    level = COMPRESSION_LEVELS[project.profile]
    with (
        destination.open("xb") as output,
        gzip.GzipFile("", "wb", level, output, mtime=project.date) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for path, file in tree.items():
            header = tar_header(path, len(file.content), file.mode, project.date)
            archive.addfile(header, io.BytesIO(file.content))


def write_zip(destination: Path, tree: Tree, project: Project) -> None:
    level = COMPRESSION_LEVELS[project.profile]
    with zipfile.ZipFile(destination, "x") as archive:
        for path, file in tree.items():
            header = zipfile.ZipInfo(path, time.gmtime(project.date)[:6])
            header.create_system = ZIP_MADE_ON_UNIX
            header.external_attr = (stat.S_IFREG | file.mode) << 16
            # A Debian archive is compressed already.
            method = zipfile.ZIP_STORED if path.endswith(".deb") else zipfile.ZIP_DEFLATED
            archive.writestr(header, file.content, method, level)
