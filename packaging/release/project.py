"""What a release takes from the checkout and the environment, and how it runs other programs."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ("tenterhook", "tenterhook-hooks")

# The dates that both a zip file and gzip's header can hold: 1980 to 2106.
DATES = range(315_532_800, 2**32)


class ReleaseError(Exception):
    """A failure whose text gives the cause and the remedy."""


@dataclass(frozen=True)
class Project:
    version: str
    description: str
    license: str
    keywords: tuple[str, ...]
    repository: str | None
    # The date of every packed file, in seconds since 1970.
    date: int
    profile: str
    target_folder: Path

    @property
    def cache(self) -> Path:
        """What is kept between runs."""
        return self.target_folder / "tmp"


def run(*command: str | Path, variables: Mapping[str, str] | None = None) -> str:
    """Runs a program in the checkout and gives its stdout. Its stderr is the user's."""
    environment = {**os.environ, **(variables or {})}
    program = Path(command[0]).name
    if not shutil.which(command[0], path=environment.get("PATH")):
        raise ReleaseError(f"install {program} first")
    done = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise ReleaseError(f"`{program} {command[1]}` failed; its reasons are above")
    return done.stdout.decode()


def read_project() -> Project:
    metadata = json.loads(run("cargo", "metadata", "--format-version=1", "--no-deps", "--locked"))
    crate = next(crate for crate in metadata["packages"] if crate["name"] == "tenterhook")
    profile = os.environ.get("TENTERHOOK_PROFILE") or "release"
    if profile not in ("dev", "release"):
        raise ReleaseError(f"TENTERHOOK_PROFILE is {profile!r}; set it to dev or release")
    return Project(
        version=crate["version"],
        description=crate["description"],
        license=crate["license"],
        keywords=tuple(crate["keywords"]),
        repository=os.environ.get("TENTERHOOK_REPOSITORY") or crate["repository"],
        date=read_date(),
        profile=profile,
        target_folder=Path(metadata["target_directory"]),
    )


def read_date() -> int:
    text = os.environ.get("SOURCE_DATE_EPOCH")
    if not text:
        if not (ROOT / ".git").exists():
            raise ReleaseError("this is no git checkout, so give a date in SOURCE_DATE_EPOCH")
        text = run("git", "log", "-1", "--no-show-signature", "--format=%ct").strip()
    if not text.isdecimal() or int(text) not in DATES:
        raise ReleaseError(
            f"{text!r} is no date that an archive can hold; set SOURCE_DATE_EPOCH to a number of "
            f"seconds from {DATES[0]} to {DATES[-1]}"
        )
    return int(text)
