"""Builds for another target than this machine's, with zig as the C compiler and linker.

The standard library is rustup's, where that has the target. Otherwise it is compiled from source,
which takes an unstable feature of cargo. The tools are installed under the target folder.
"""

import os
import shutil
import sys
from pathlib import Path

from project import Project, ReleaseError, run

ZIG_PACKAGES = ("ziglang==0.15.2", "cargo-zigbuild==0.24.1")
LIBRARY_SOURCE = "lib/rustlib/src/rust/library"


def sysroot() -> Path:
    return Path(run("rustc", "--print", "sysroot").strip())


def has_standard_library(triple: str) -> bool:
    return (sysroot() / "lib/rustlib" / triple / "lib").is_dir()


def run_cargo(project: Project, triple: str, arguments: list[str], flags: list[str]) -> str:
    """Runs a build, and gives its stdout."""
    tools = project.cache / "cross"
    variables = {
        "PATH": f"{install_zig(project) / 'bin'}{os.pathsep}{os.environ['PATH']}",
        # In one folder, these builds and the checkout's own would each make the other stale.
        "CARGO_TARGET_DIR": str(tools / "target"),
        "CARGO_ZIGBUILD_CACHE_DIR": str(tools / "linkers"),
        "ZIG_GLOBAL_CACHE_DIR": str(tools / "zig-cache"),
    }
    if not has_standard_library(triple):
        arguments = ["-Zbuild-std", *arguments]
        variables["RUSTC_BOOTSTRAP"] = "1"
        # cargo's only setting for a source that is outside the toolchain.
        variables["__CARGO_TESTS_ONLY_SRC_ROOT"] = str(find_library_source(tools, triple))
        if triple.endswith("-musl"):
            # musl's start-up files come with rustup's target, so here they are zig's.
            flags = [*flags, "-Clink-self-contained=no"]
    variables["CARGO_ENCODED_RUSTFLAGS"] = "\x1f".join(flags)
    return run("cargo", "zigbuild", f"--target={triple}", *arguments, variables=variables)


def install_zig(project: Project) -> Path:
    folder = project.cache / "cross/zig"
    if not (folder / "bin/pip").exists():
        run(sys.executable, "-m", "venv", folder)
    options = ("--quiet", "--no-compile", "--disable-pip-version-check", "--only-binary=:all:")
    run(folder / "bin/pip", "install", *options, *ZIG_PACKAGES)
    return folder


def zig_file(project: Project, path: str) -> Path:
    """A file of the zig that an earlier build has installed."""
    return next((project.cache / "cross/zig").glob(f"lib/*/site-packages/ziglang/{path}"))


def find_library_source(tools: Path, triple: str) -> Path:
    """rustup's `rust-src`, or else conda-forge's."""
    version = run("rustc", "--version").split()[1]
    folder = tools / f"rust-src-{version}"
    for source in (sysroot() / LIBRARY_SOURCE, folder / LIBRARY_SOURCE):
        if source.is_dir():
            return source
    if not shutil.which("micromamba"):
        raise ReleaseError(f"Rust lacks the target {triple}; run `rustup target add {triple}`")
    options = ("--yes", "--quiet", "--channel=conda-forge", "--no-deps", f"--prefix={folder}")
    run("micromamba", "create", *options, f"rust-src={version}")
    return folder / LIBRARY_SOURCE
