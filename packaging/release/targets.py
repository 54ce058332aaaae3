"""The five targets, and what Rust, npm and Python call each."""

from dataclasses import dataclass
from functools import cache

from project import ReleaseError, run


@dataclass(frozen=True)
class Target:
    system: str
    # As npm and the bundle spell it. It is also that of the toolbox which the package carries.
    architecture: str
    # The triple for a cross build. This machine's own target may be built with another C library.
    triple: str
    npm_system: str
    wheel_tags: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.system}-{self.architecture}"

    def executable(self, program: str) -> str:
        return f"{program}.exe" if self.system == "windows" else program


def linux(architecture: str, processor: str) -> Target:
    # A static executable suits either C library.
    tags = ("manylinux2014", "manylinux_2_17", "musllinux_1_1")
    wheel_tags = tuple(f"{tag}_{processor}" for tag in tags)
    return Target("linux", architecture, f"{processor}-unknown-linux-musl", "linux", wheel_tags)


TARGETS = {
    target.name: target
    for target in (
        linux("x64", "x86_64"),
        linux("arm64", "aarch64"),
        # zig links for macOS 13.
        Target("darwin", "arm64", "aarch64-apple-darwin", "darwin", ("macosx_13_0_arm64",)),
        Target("darwin", "x64", "x86_64-apple-darwin", "darwin", ("macosx_13_0_x86_64",)),
        Target("windows", "x64", "x86_64-pc-windows-gnu", "win32", ("win_amd64",)),
    )
}


@cache
def own_triple() -> str:
    return run("rustc", "--print", "host-tuple").strip()


def own_target() -> Target:
    # The fourth part of a triple names the C library.
    machine = own_triple().split("-")[:3]
    for target in TARGETS.values():
        if target.triple.split("-")[:3] == machine:
            return target
    raise ReleaseError(f"{own_triple()} is no target; make the release on a machine that is one")
