"""The sources of the Debian packages that a release ships, and the offer of them."""

import email
import re
import tarfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from debian import Package, Source, sources_of
from files import tar_header
from mirror import DOWNLOADS_AT_ONCE, PinnedFile, download, fetch, store
from project import Project, ReleaseError

LONGEST_DESCRIPTION = 1 << 20

OFFER = """\
The sources of the Debian packages

lib/tenterhook/debian holds packages of Debian, unchanged. They are separate works, each under its
own licence, and several are under the GNU GPL or LGPL. The folder `debian` beside this file has
their copyright statements and licences.

Anyone may have their complete source code, at no charge. It is the file

    {path}

of the release v{version}, at {place}.

Debian keeps the same sources in its archive. These are the source packages, each with its version
and then the files that were built from it:

"""


def path(project: Project) -> str:
    return f"tenterhook-{project.version}-debian-sources.tar"


def offer(project: Project, packages: list[Package]) -> str:
    place = "the place where tenterhook's own source is published"
    if project.repository:
        place = f"{project.repository}/releases/tag/v{project.version}"
    text = OFFER.format(path=path(project), version=project.version, place=place)
    for source, built in sources_of(packages).items():
        text += f"{source.name} {source.version}\n"
        text += "".join(f"    {package.file.name}\n" for package in built)
    return text


def write(project: Project, toolboxes: list[list[Package]], folder: Path) -> None:
    sources = sources_of([package for toolbox in toolboxes for package in toolbox])
    with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
        fetched = list(pool.map(partial(fetch_source, project), sources))
    # Two versions of a package may share their upstream archive.
    files = {file.name: file for source_files in fetched for file in source_files}
    top = path(project).removesuffix(".tar")
    with tarfile.open(folder / path(project), "x") as archive:
        for name, file in sorted(files.items()):
            header = tar_header(f"{top}/{name}", file.stat().st_size, 0o644, project.date)
            with file.open("rb") as content:
                archive.addfile(header, content)


def fetch_source(project: Project, source: Source) -> list[Path]:
    """A source's .dsc, which describes it, and the files that the .dsc lists by digest."""
    initial = source.name[:4] if source.name.startswith("lib") else source.name[0]
    pool_folder = f"pool/main/{initial}/{source.name}"
    version_without_epoch = re.sub(r"^\d+:", "", source.version)
    description = project.cache / "debian" / f"{source.name}_{version_without_epoch}.dsc"
    if not description.is_file():
        content = download(f"{pool_folder}/{description.name}", LONGEST_DESCRIPTION)
        listed_files(content, source, pool_folder)
        store(description, content)
    pins = listed_files(description.read_bytes(), source, pool_folder)
    return [description, *(fetch(project, pin) for pin in pins)]


def listed_files(description: bytes, source: Source, pool_folder: str) -> list[PinnedFile]:
    # The fields follow the header of a signature.
    fields = email.message_from_bytes(description[description.find(b"Format:") :])
    listed = re.findall(r"([0-9a-f]{64}) (\d+) (\w[\w.+~-]*)", fields.get("Checksums-Sha256", ""))
    if not listed or (fields["Source"], fields["Version"]) != (source.name, source.version):
        raise ReleaseError(
            f"the mirror's .dsc does not describe {source.name} {source.version}; "
            "set TENTERHOOK_DEBIAN_MIRROR to another mirror"
        )
    return [PinnedFile(f"{pool_folder}/{name}", int(size), sha256) for sha256, size, name in listed]
