"""What `scripts/release` runs: builds each target, and writes its three packages."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import archive
import debian
import npm
import sources
import wheel
from build import build_guest, build_programs
from files import File, Tree, checksum_line
from notices import notices
from project import Project, ReleaseError, read_project
from targets import TARGETS, Target, own_target

CHECKSUMS = "SHA256SUMS"

SETTINGS = """\
variables:
  TENTERHOOK_PROFILE        `dev` packs a debug build, to try this script
  TENTERHOOK_DEBIAN_MIRROR  the URL of a Debian mirror, in place of apt's
  TENTERHOOK_REPOSITORY     the URL of the repository that publishes the release
  SOURCE_DATE_EPOCH         the date of every packed file, in place of the last commit's
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/release",
        description="Builds npm packages, wheels and archives. It overwrites nothing.",
        epilog=SETTINGS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="where to write them")
    parser.add_argument(
        "targets",
        metavar="TARGET",
        nargs="*",
        default=[],
        help=f"{', '.join(TARGETS)}; the default is this machine's",
    )
    parser.add_argument(
        "--sources",
        action="store_true",
        help="also pack the sources of the Debian packages, which a published release must offer",
    )
    return parser.parse_intermixed_args()


def choose_targets(names: list[str]) -> list[Target]:
    for name in names:
        if name not in TARGETS:
            raise ReleaseError(f"{name!r} is no target; choose from {', '.join(TARGETS)}")
    return [target for name, target in TARGETS.items() if name in names] or [own_target()]


def output_paths(project: Project, targets: list[Target], with_sources: bool) -> list[str]:
    """Every file of the release, by its path in the folder."""
    paths = [npm.launcher_path(project)]
    for target in targets:
        paths += [
            archive.path(project, target),
            npm.platform_path(project, target),
            wheel.path(project, target),
        ]
    if with_sources:
        paths.append(sources.path(project))
    return [*sorted(paths), CHECKSUMS]


def refuse_to_overwrite(folder: Path, paths: list[str]) -> None:
    for path in paths:
        file = folder / path
        if os.path.lexists(file):
            raise ReleaseError(f"{file} exists; remove it, or name another folder")
        for parent in file.parents:
            if os.path.lexists(parent) and not parent.is_dir():
                raise ReleaseError(f"{parent} is not a folder; remove it, or name another folder")


def common_tree(project: Project, target: Target, architectures: list[str]) -> Tree:
    """What all three packages of a target hold."""
    tree: Tree = {}
    for name, content in build_programs(project, target).items():
        tree[f"bin/{name}"] = File(content, is_executable=True)
    for architecture in architectures:
        guest = File(build_guest(project, architecture), is_executable=True)
        tree[f"lib/tenterhook/linux-{architecture}/guest"] = guest
    for package in debian.toolbox(project, target.architecture):
        tree[f"lib/tenterhook/debian/{package.file.name}"] = File(package.file.read_bytes())
    for name, file in notices(project, target, architectures).items():
        tree[f"share/doc/tenterhook/{name}"] = file
    return tree


def write_packages(project: Project, targets: list[Target], folder: Path) -> None:
    architectures = sorted({target.architecture for target in targets})
    (folder / "npm").mkdir()
    (folder / "pypi").mkdir()
    npm.write_launcher(project, targets, folder)
    for target in targets:
        tree = common_tree(project, target, architectures)
        archive.write(project, target, tree, folder)
        npm.write_platform(project, target, tree, folder)
        wheel.write(project, target, tree, folder)


def release(folder: Path, targets: list[Target], with_sources: bool) -> None:
    project = read_project()
    paths = output_paths(project, targets, with_sources)
    refuse_to_overwrite(folder, paths)
    # A mirror's failure shows here, and not after a long build.
    toolboxes = [debian.toolbox(project, target.architecture) for target in targets]

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as name:
        staged = Path(name)
        if with_sources:
            sources.write(project, toolboxes, staged)
        write_packages(project, targets, staged)
        lines = [checksum_line(path, (staged / path).read_bytes()) for path in paths[:-1]]
        (staged / CHECKSUMS).write_bytes("".join(lines).encode())

        refuse_to_overwrite(folder, paths)
        for path in paths:
            (folder / path).parent.mkdir(exist_ok=True)
            (staged / path).rename(folder / path)
            print(folder / path)


def main() -> int:
    arguments = parse_arguments()
    try:
        release(arguments.folder, choose_targets(arguments.targets), arguments.sources)
    except (ReleaseError, OSError) as error:
        print(f"release: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
