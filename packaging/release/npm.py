"""The npm packages: one for each platform, and the launcher that depends on them all."""

import json
from collections.abc import Mapping
from pathlib import Path

from files import File, Tree, under, write_tar_gz
from project import PROGRAMS, ROOT, Project
from targets import Target


def platform_name(target: Target) -> str:
    return f"tenterhook-{target.name}"


def platform_path(project: Project, target: Target) -> str:
    return f"npm/{platform_name(target)}-{project.version}.tgz"


def launcher_path(project: Project) -> str:
    return f"npm/tenterhook-{project.version}.tgz"


def write_platform(project: Project, target: Target, common: Tree, folder: Path) -> None:
    fields = {
        "description": f"The programs and toolbox of tenterhook for {target.name}",
        "license": "SEE LICENSE IN README.md",
        "os": [target.npm_system],
        "cpu": [target.architecture],
        # Yarn would otherwise leave the executables in a zip file.
        "preferUnplugged": True,
    }
    tree = {**common, **manifest_and_readme(project, platform_name(target), fields)}
    write_tar_gz(folder / platform_path(project, target), under("package", tree), project)


def write_launcher(project: Project, targets: list[Target], folder: Path) -> None:
    fields = {
        "description": project.description,
        "license": project.license,
        "keywords": project.keywords,
        "bin": {program: f"{program}.js" for program in PROGRAMS},
        "engines": {"node": ">=18"},
        "optionalDependencies": {platform_name(target): project.version for target in targets},
    }
    tree = manifest_and_readme(project, "tenterhook", fields)
    for file in (*ROOT.glob("packaging/npm/*.js"), *ROOT.glob("LICENSE-*")):
        tree[file.name] = File(file.read_bytes(), is_executable=file.stem in PROGRAMS)
    write_tar_gz(folder / launcher_path(project), under("package", tree), project)


def manifest_and_readme(project: Project, name: str, fields: Mapping[str, object]) -> Tree:
    manifest: dict[str, object] = {"name": name, "version": project.version, **fields}
    if project.repository:
        manifest["repository"] = {"type": "git", "url": f"git+{project.repository}.git"}
    return {
        "package.json": File(f"{json.dumps(manifest, indent=2)}\n".encode()),
        "README.md": File((ROOT / "packaging/package-readme.md").read_bytes()),
    }
