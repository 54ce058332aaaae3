"""Downloads from a Debian mirror, and keeps each file under its digest."""

import hashlib
import http.client
import os
import shutil
import tempfile
import urllib.request
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from project import Project, ReleaseError, run

SETTING = "TENTERHOOK_DEBIAN_MIRROR"
TIMEOUT_SECONDS = 60
DOWNLOADS_AT_ONCE = 8


@dataclass(frozen=True)
class PinnedFile:
    # Its path on a mirror.
    location: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


@cache
def mirror_url() -> str:
    url = os.environ.get(SETTING) or mirror_of_apt()
    if not url or not url.startswith(("http://", "https://")):
        raise ReleaseError(f"set {SETTING} to the http:// or https:// URL of a Debian mirror")
    return url.rstrip("/")


def mirror_of_apt() -> str | None:
    if not shutil.which("apt-get"):
        return None
    query = ("--no-release-info", "--format", "$(REPO_URI)", "Component: main")
    urls = run("apt-get", "indextargets", *query).split()
    return next((url for url in urls if url.endswith("/debian/")), None)


def download(location: str, limit: int) -> bytes:
    """At most `limit` bytes of a file."""
    url = f"{mirror_url()}/{location}"
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read(limit))
    except (OSError, http.client.HTTPException) as error:
        raise ReleaseError(
            f"the Debian mirror did not give {location}: {error}. If Debian has replaced that "
            f"file, run scripts/pin-toolbox; otherwise set {SETTING} to another mirror"
        ) from error


def fetch(project: Project, pin: PinnedFile) -> Path:
    """The path of a verified copy in the cache."""
    path = project.cache / "debian" / pin.sha256 / pin.name
    if path.is_file() and pin.matches(path.read_bytes()):
        return path
    # One byte too many is enough to show that it is another file.
    content = download(pin.location, pin.size + 1)
    if not pin.matches(content):
        raise ReleaseError(
            f"the mirror's {pin.name} is not the pinned file; set {SETTING} to another mirror"
        )
    store(path, content)
    return path


def store(path: Path, content: bytes) -> None:
    """Puts a file in the cache, whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as unfinished:
        unfinished.write(content)
    Path(unfinished.name).replace(path)
