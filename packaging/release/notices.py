"""The licences and notices that every package carries."""

import json
from functools import cache
from pathlib import Path

import cross
import debian
import sources
from build import triple_of
from files import File, Tree
from project import ROOT, Project, ReleaseError, run
from targets import TARGETS, Target, own_triple

LICENCE_FILE_PREFIXES = ("license", "licence", "unlicense", "copying", "copyright", "notice")
RULE = "=" * 80

# The C libraries that zig links in, by the end of a triple.
ZIG_LIBRARIES = {
    "linux-musl": ("musl.txt", "lib/libc/musl/COPYRIGHT"),
    "windows-gnu": ("mingw-w64.txt", "lib/libc/mingw/COPYING"),
}

GLIBC_NOTICE = """\
The Linux executables are linked statically with the GNU C Library of the machine that built them.
It is under the GNU LGPL 2.1 or later: see ../debian/common-licenses/LGPL-2.1. To link them with
another version of it, run scripts/release in tenterhook's source.
"""


def notices(project: Project, target: Target, guest_architectures: list[str]) -> Tree:
    guests = [TARGETS[f"linux-{architecture}"] for architecture in guest_architectures]
    triples = sorted({triple_of(built) for built in (target, *guests)})
    packages = debian.toolbox(project, target.architecture)
    texts = {
        "LICENSE-MIT": (ROOT / "LICENSE-MIT").read_bytes(),
        "LICENSE-APACHE": (ROOT / "LICENSE-APACHE").read_bytes(),
        "SOURCES.txt": sources.offer(project, packages).encode(),
        "rust/crates.txt": crate_notices(triples),
        **runtime_notices(project, triples),
        **debian_notices(project, packages),
    }
    return {path: File(text) for path, text in texts.items()}


def debian_notices(project: Project, packages: list[debian.Package]) -> dict[str, bytes]:
    texts = {}
    # Several packages of one source often share a copyright file, which only one of them holds.
    copyrights = {}
    for package in (*debian.licence_packages(project), *packages):
        for path, text in package.legal_texts.items():
            if path.startswith("common-licenses/"):
                texts[f"debian/{path}"] = text
            else:
                copyrights[package.source] = text
    for package in packages:
        own_text = package.legal_texts.get(f"doc/{package.name}/copyright")
        statement = own_text or copyrights.get(package.source)
        if not statement:
            raise ReleaseError(
                f"no pinned package has the copyright of {package.file.name}; list the one that "
                "does in packaging/licences/packages.txt, and run scripts/pin-toolbox"
            )
        texts[f"debian/{package.file.stem}.copyright"] = statement
    return texts


def runtime_notices(project: Project, triples: list[str]) -> dict[str, bytes]:
    """For what the compiler and the linker add to the crates."""
    standard_library = cross.sysroot() / "share/doc/rust/COPYRIGHT-library.html"
    if not standard_library.is_file():
        raise ReleaseError(f"this Rust lacks its own notice, {standard_library}; use rustup's")
    texts = {"rust/standard-library.html": standard_library.read_bytes()}
    for triple in triples:
        library = "-".join(triple.split("-")[2:])
        if library == "linux-gnu":
            texts["rust/glibc.txt"] = GLIBC_NOTICE.encode()
        if triple != own_triple():
            texts["rust/zig.txt"] = cross.zig_file(project, "LICENSE").read_bytes()
            if library in ZIG_LIBRARIES:
                name, path = ZIG_LIBRARIES[library]
                texts[f"rust/{name}"] = cross.zig_file(project, path).read_bytes()
    return texts


def crate_notices(triples: list[str]) -> bytes:
    """Each crate that is compiled in, then each different licence text with the crates it is of."""
    crates = {title: folder for triple in triples for title, folder in crates_for(triple).items()}
    crates_by_text: dict[bytes, list[str]] = {}
    for title, folder in sorted(crates.items()):
        for file in sorted(folder.rglob("*")):
            if file.name.lower().startswith(LICENCE_FILE_PREFIXES) and file.is_file():
                crates_by_text.setdefault(file.read_bytes(), []).append(title)

    parts = ["\n".join(["The executables hold these Rust crates:", "", *sorted(crates)]).encode()]
    for text, titles in crates_by_text.items():
        parts += ["\n".join([RULE, *titles, RULE]).encode(), text]
    return b"\n\n".join(parts)


@cache
def crates_for(triple: str) -> dict[str, Path]:
    """The folder of each dependency, by its name, version and licence."""
    tree_options = ("--edges=normal,no-proc-macro", "--prefix=none", "--format={p}")
    tree = run("cargo", "tree", "--workspace", "--locked", f"--target={triple}", *tree_options)
    compiled = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    metadata_options = ("--format-version=1", "--locked", f"--filter-platform={triple}")
    crates = {}
    for crate in json.loads(run("cargo", "metadata", *metadata_options))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if crate["source"] and name in compiled:
            crates[f"{name} ({crate['license']})"] = Path(crate["manifest_path"]).parent
    return crates
