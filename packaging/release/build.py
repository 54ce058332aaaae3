"""Compiles the programs and the guest. Those for Linux are static."""

import json
import os
from functools import cache
from pathlib import Path

import cross
from project import PROGRAMS, Project, run
from targets import TARGETS, Target, own_target, own_triple


def triple_of(target: Target) -> str:
    """The triple that a target is built for on this machine.

    musl is preferred where rustup has it, since a static glibc may still load the machine's own
    libraries to look up a host or a user.
    """
    if target != own_target():
        return target.triple
    if target.system == "linux" and cross.has_standard_library(target.triple):
        return target.triple
    return own_triple()


def build_programs(project: Project, target: Target) -> dict[str, bytes]:
    """The content of each program, by the name of its file."""
    return {
        target.executable(program): build(project, target, program).read_bytes()
        for program in PROGRAMS
    }


def build_guest(project: Project, architecture: str) -> bytes:
    return build(project, TARGETS[f"linux-{architecture}"], "tenterhook-guest").read_bytes()


@cache
def build(project: Project, target: Target, program: str) -> Path:
    triple = triple_of(target)
    flags = flags_to_hide_paths(project)
    arguments = ["--workspace", "--locked", f"--profile={project.profile}", f"--bin={program}"]
    arguments.append("--message-format=json-render-diagnostics")
    if triple == own_triple():
        messages = run_native_cargo(project, arguments, flags)
    else:
        messages = cross.run_cargo(project, triple, arguments, flags)
    executables = [json.loads(line).get("executable") for line in messages.splitlines()]
    return Path(next(filter(None, executables)))


def run_native_cargo(project: Project, arguments: list[str], flags: list[str]) -> str:
    variables = {
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags),
        # The checkout's compiled dependencies are reused. The finished executables go elsewhere,
        # since tests may be running the checkout's.
        "CARGO_BUILD_BUILD_DIR": str(project.target_folder),
        "CARGO_TARGET_DIR": str(project.cache / "static"),
        # Unlike a flag, a wrapper leaves the dependencies alone. It is found on PATH, since its
        # path would otherwise change the executable's bytes.
        "RUSTC_WORKSPACE_WRAPPER": "static-rustc",
        "PATH": f"{Path(__file__).resolve().parent}{os.pathsep}{os.environ['PATH']}",
    }
    return run("cargo", "build", *arguments, variables=variables)


def flags_to_hide_paths(project: Project) -> list[str]:
    """Keeps the builder's folders out of panic messages, so that another gets the same bytes."""
    if project.profile == "dev":
        # Any flag would make cargo compile the checkout's dependencies anew.
        return []
    cargo_home = os.environ.get("CARGO_HOME") or Path.home() / ".cargo"
    return [
        f"--remap-path-prefix={cargo_home}=/cargo",
        f"--remap-path-prefix={project.target_folder}=/target",
    ]
