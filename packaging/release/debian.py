"""The toolbox's Debian packages: their archives, where they come from, and their copyright."""

import email
import io
import re
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from mirror import DOWNLOADS_AT_ONCE, PinnedFile, fetch, store
from project import ROOT, Project, ReleaseError

AR_SIGNATURE = b"!<arch>\n"
AR_HEADER_SIZE = 60


@dataclass(frozen=True, order=True)
class Source:
    name: str
    version: str


@dataclass(frozen=True)
class Package:
    name: str
    file: Path
    source: Source
    # The other sources whose code was built into it.
    built_using: tuple[Source, ...]
    # The copyright of its source and any common licences, by their paths under /usr/share.
    legal_texts: dict[str, bytes]


def toolbox(project: Project, architecture: str) -> list[Package]:
    return packages_pinned_in(project, ROOT / f"pins/toolbox/linux-{architecture}.txt")


def licence_packages(project: Project) -> list[Package]:
    """Those that are not shipped, but hold the legal texts of some that are."""
    return packages_pinned_in(project, ROOT / "packaging/licences/pins.txt")


@cache
def packages_pinned_in(project: Project, pin_file: Path) -> list[Package]:
    pins = set()
    for line in pin_file.read_text().splitlines():
        match line.split():
            case [_, "debian", _, location, size, sha256]:
                pins.add(PinnedFile(location, int(size), sha256))
    in_order = sorted(pins, key=lambda pin: pin.name)
    with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
        return list(pool.map(partial(read_package, project), in_order))


def read_package(project: Project, pin: PinnedFile) -> Package:
    file = fetch(project, pin)
    control = email.message_from_bytes(read_files(member(file, "control.tar"))["./control"])
    # A control file leaves out the source's name or version where it is the package's own.
    name, _, version = control.get("Source", control["Package"]).partition(" ")
    built_using = re.findall(r"(\S+) \(= (\S+)\)", control.get("Built-Using", ""))
    return Package(
        name=control["Package"],
        file=file,
        source=Source(name, version.strip("()") or control["Version"]),
        built_using=tuple(Source(*source) for source in built_using),
        legal_texts=read_legal_texts(file),
    )


def read_legal_texts(file: Path) -> dict[str, bytes]:
    # Finding them means decompressing the whole package, so they are kept beside it.
    kept = file.with_name("legal-texts.tar")
    if not kept.is_file():
        store(kept, keep_legal_texts(member(file, "data.tar")))
    files = read_files(kept.read_bytes())
    return {path.removeprefix("./usr/share/"): text for path, text in files.items()}


def keep_legal_texts(data: bytes) -> bytes:
    """A package's files, as a tar file with nothing else in it."""
    wanted = re.compile(r"\./usr/share/(doc/[^/]+/copyright|common-licenses/[^/]+)")
    output = io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(data), mode="r|*") as whole,
        tarfile.open(fileobj=output, mode="w") as kept,
    ):
        for entry in whole:
            if entry.isfile() and wanted.fullmatch(entry.name):
                kept.addfile(entry, whole.extractfile(entry))
    return output.getvalue()


def read_files(tar: bytes) -> dict[str, bytes]:
    files = {}
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        for entry in archive:
            if entry.isfile() and (content := archive.extractfile(entry)):
                files[entry.name] = content.read()
    return files


def member(file: Path, prefix: str) -> bytes:
    """The member of a Debian archive, which is an `ar` file, whose name begins so."""
    with file.open("rb") as archive:
        archive.seek(len(AR_SIGNATURE))
        while header := archive.read(AR_HEADER_SIZE):
            size = int(header[48:58])
            if header.startswith(prefix.encode()):
                return archive.read(size)
            archive.seek(size + size % 2, io.SEEK_CUR)
    raise ReleaseError(f"{file.name} has no {prefix}; pin another version of it")


def sources_of(packages: list[Package]) -> dict[Source, list[Package]]:
    """Each source, with the packages that hold its code."""
    sources: dict[Source, list[Package]] = {}
    for package in packages:
        for source in (package.source, *package.built_using):
            sources.setdefault(source, []).append(package)
    return dict(sorted(sources.items()))
