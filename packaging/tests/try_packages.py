"""Installs this machine's packages of a release in each way that the manual offers, and uses them.

It runs on Linux, macOS and Windows. Started by root, it acts as `nobody`. Each way gets a new home
with empty caches, no Rust and no Debian mirror, and the Python ways get no node either.
"""

import argparse
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
import venv
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
IS_WINDOWS = platform.system() == "Windows"
SYSTEM = platform.system().lower()
ARCHITECTURE = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x64"
TARGET = f"{SYSTEM}-{ARCHITECTURE}"
VENV_PROGRAMS = "Scripts" if IS_WINDOWS else "bin"
INSTALLERS = ("pipx==1.21.8", "uv==0.13.15")
WHEEL_PATTERNS = {
    "linux-x64": "*linux*_x86_64.whl",
    "linux-arm64": "*linux*_aarch64.whl",
    "darwin-x64": "*macosx*_x86_64.whl",
    "darwin-arm64": "*macosx*_arm64.whl",
    "windows-x64": "*win_amd64.whl",
}

PASSED_ON = {
    # These lead to the engine and the registries.
    *("DOCKER_HOST", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "HTTP_PROXY", "HTTPS_PROXY"),
    *("NO_PROXY", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "SSL_CERT_DIR", "SSL_CERT_FILE"),
    # Windows cannot go without these.
    *("COMSPEC", "PATHEXT", "SYSTEMROOT", "TEMP", "TMP"),
}

BAD_INPUT = 2
CANNOT_RUN = 4
MOST_TIMES_THE_FLOOR = 3

Command = list[str | Path]


@dataclass(frozen=True)
class Release:
    version: str
    archive: Path
    npm_packages: list[Path]
    wheel: Path


class User:
    """An ordinary user, with a new home and only the given programs of the machine."""

    def __init__(self, home: Path, programs: tuple[str, ...] = ()) -> None:
        self.home = home
        (home / "programs").mkdir(parents=True)
        shutil.copytree(ROOT / "examples/careful", home / "careful")
        shutil.copytree(ROOT / "receipts/lifecycle-docker", home / "stored")
        self.variables = {
            name: os.environ[name] for name in os.environ if name.upper() in PASSED_ON
        }
        for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
            self.variables[name] = str(home)
        self.variables["TENTERHOOK_DEBIAN_MIRROR"] = "none"

        if IS_WINDOWS:
            # A link to npm.cmd would not find npm.
            self.variables["PATH"] = os.environ["PATH"]
        else:
            self.variables["PATH"] = str(home / "programs")
            for name in programs:
                (home / "programs" / name).symlink_to(find_program(name))

        self.account = "nobody" if not IS_WINDOWS and os.geteuid() == 0 else None
        if self.account:
            subprocess.run(["chown", "-R", self.account, home], check=True)

    def run(self, *command: str | Path, statuses: tuple[int, ...] = (0,)) -> str:
        # This finds NAME.exe or NAME.cmd on Windows.
        program = shutil.which(command[0], path=self.variables["PATH"])
        assert program, f"{command[0]} is not installed"
        done = subprocess.run(
            [program, *command[1:]],
            cwd=self.home,
            env=self.variables,
            user=self.account,
            group="nogroup" if self.account else None,
            extra_groups=[] if self.account else None,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        output = done.stdout.decode(errors="replace")
        assert done.returncode in statuses, f"{command} gave exit {done.returncode}:\n{output}"
        return output


def find_program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"try_packages: install {name} first")


def copy_release(folder: Path, copy: Path) -> Release:
    """This machine's files, in a place where any user can read them."""
    archives = list(folder.glob(f"tenterhook-*-{TARGET}.*"))
    if len(archives) != 1:
        sys.exit(f"try_packages: {folder} has no release for {TARGET}; run scripts/release")
    version = archives[0].name.removeprefix("tenterhook-").partition(f"-{TARGET}")[0]
    copy.mkdir()
    npm_names = (f"tenterhook-{version}.tgz", f"tenterhook-{TARGET}-{version}.tgz")
    [wheel] = (folder / "pypi").glob(WHEEL_PATTERNS[TARGET])
    return Release(
        version=version,
        archive=copy_file(archives[0], copy),
        npm_packages=[copy_file(folder / "npm" / name, copy) for name in npm_names],
        wheel=copy_file(wheel, copy),
    )


def copy_file(file: Path, folder: Path) -> Path:
    return shutil.copyfile(file, folder / file.name)


def try_without_sandbox(user: User, tenterhook: Command, release: Release) -> None:
    assert release.version in user.run(*tenterhook, "--version")
    user.run(*tenterhook, "replay", "stored")
    missing = "no such folder"
    assert missing in user.run(*tenterhook, "replay", missing, statuses=(BAD_INPUT,))


def try_programs(user: User, folder: Path, release: Release) -> None:
    try_without_sandbox(user, [folder / "tenterhook"], release)
    assert release.version in user.run(folder / "tenterhook-hooks", "--version")


def check(user: User, tenterhook: Path, sandbox: str, out: str) -> None:
    options = (f"--sandbox={sandbox}", "--toolbox=pinned", f"--out={out}")
    user.run(tenterhook, "check", "careful", *options)


def assert_bundled_guest_ran(user: User, out: str) -> None:
    [guest] = user.home.rglob(f"lib/tenterhook/linux-{ARCHITECTURE}/guest")
    digest = hashlib.sha256(guest.read_bytes()).hexdigest()
    records = (user.home / out).rglob("*.json")
    assert any(digest in record.read_text("utf-8") for record in records), "another guest ran"


def install_by_npm(user: User, release: Release) -> Path:
    options = ("--prefix=.", "--ignore-scripts", "--offline", "--no-audit")
    user.run("npm", "install", *options, *release.npm_packages)
    return user.home / "node_modules/.bin"


def install_by_pip(user: User, release: Release) -> Path:
    programs = user.home / "venv" / VENV_PROGRAMS
    user.run(sys.executable, "-m", "venv", "venv")
    user.run(programs / "pip", "install", "--no-index", release.wheel)
    return programs


def try_archive(user: User, release: Release) -> None:
    shutil.unpack_archive(release.archive, user.home / "unpacked")
    [top] = (user.home / "unpacked").iterdir()
    assert top.name == f"tenterhook-{release.version}-{TARGET}"
    listed = set()
    for line in (top / "SHA256SUMS").read_text().splitlines():
        digest, path = line.split("  ")
        assert hashlib.sha256((top / path).read_bytes()).hexdigest() == digest, path
        listed.add(path)
    assert "share/man/man1/tenterhook.1" in listed

    offer = (top / "share/doc/tenterhook/SOURCES.txt").read_text()
    pins = (ROOT / f"pins/toolbox/linux-{ARCHITECTURE}.txt").read_text().split()
    for name in (Path(word).stem for word in pins if word.endswith(".deb")):
        assert f"lib/tenterhook/debian/{name}.deb" in listed, name
        assert f"share/doc/tenterhook/debian/{name}.copyright" in listed, name
        assert name in offer, name

    if SYSTEM == "linux":
        for executable in (*top.glob("bin/*"), top / f"lib/tenterhook/{TARGET}/guest"):
            headers = subprocess.check_output(["readelf", "--program-headers", executable])
            assert b"INTERP" not in headers, f"{executable} is not static"
    try_programs(user, top / "bin", release)


def try_pipx_and_uvx(user: User, release: Release) -> None:
    installers = user.home.parent / "installers"
    venv.create(installers, with_pip=True)
    programs = installers / VENV_PROGRAMS
    subprocess.run([programs / "pip", "install", "--quiet", *INSTALLERS], check=True)

    uvx: Command = [programs / "uvx", "--python", sys.executable, "--from", release.wheel]
    try_without_sandbox(user, [*uvx, "tenterhook"], release)
    user.variables["PIPX_BIN_DIR"] = str(user.home / "by-pipx")
    user.run(programs / "pipx", "install", release.wheel)
    try_programs(user, user.home / "by-pipx", release)


def time_floor(user: User, tenterhook: Path, sandbox: str) -> float:
    """The seconds that it takes to download the client, and to run a warm `check`."""
    pin = tomllib.loads(max(ROOT.glob(f"pins/claude-code-*-{TARGET}.toml")).read_text())
    start = time.monotonic()
    user.run("npm", "cache", "add", "--cache=empty-cache", pin["package"])
    check(user, tenterhook, sandbox, "warm")
    return time.monotonic() - start


def try_release(release: Release, work: Path, sandbox: str | None, is_benchmark: bool) -> None:
    try_archive(User(work / "archive"), release)
    # The scripts that uv writes need these two.
    try_pipx_and_uvx(User(work / "pipx and uvx", ("dirname", "realpath")), release)
    print("the archive, pipx and uvx: passed", flush=True)

    node_user = User(work / "Zoë with node", ("node", "npm"))
    python_user = User(work / "Zoë with Python")
    floor = None
    for way, user, install in (
        ("npm", node_user, install_by_npm),
        ("pip", python_user, install_by_pip),
    ):
        start = time.monotonic()
        programs = install(user, release)
        tenterhook = programs / "tenterhook"
        if sandbox:
            check(user, tenterhook, sandbox, "cold")
        seconds = time.monotonic() - start

        try_programs(user, programs, release)
        if not sandbox:
            print(user.run(tenterhook, "doctor", statuses=(0, CANNOT_RUN)))
            print(f"{way}: passed, but with no sandbox, so no client was run", flush=True)
            continue
        assert_bundled_guest_ran(user, "cold")
        print(f"{way}: passed", flush=True)
        if is_benchmark:
            floor = floor or time_floor(node_user, tenterhook, sandbox)
            print(
                f"{way}: install to exit takes {seconds / floor:.2f} times the floor "
                f"({seconds:.1f} s over {floor:.1f} s); the aim is at most {MOST_TIMES_THE_FLOOR}"
            )
            if seconds > MOST_TIMES_THE_FLOOR * floor:
                sys.exit("try_packages: that misses the aim")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what scripts/release wrote")
    parser.add_argument("--sandbox", choices=("docker", "embedded"), help="also run `check` in it")
    parser.add_argument("--benchmark", action="store_true", help="also time that")
    arguments = parser.parse_args()
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        work.chmod(0o755)
        release = copy_release(arguments.folder, work / "release")
        try_release(release, work, arguments.sandbox, arguments.benchmark)


if __name__ == "__main__":
    main()
