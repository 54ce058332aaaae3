"""The parts of scripts/release that need no build. `packaging/release` must be on PYTHONPATH."""

import dataclasses
import hashlib
import http.server
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path
from unittest import mock

import files
import mirror
import sources
import wheel
from debian import Source
from project import ROOT, ReleaseError, read_project

CONTENT = b"an archive"
PIN = mirror.PinnedFile("pool/a.deb", len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
DESCRIPTION = f"""\
-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

Format: 3.0 (quilt)
Source: liba
Version: 1:2-3
Checksums-Sha256:
 {PIN.sha256} {PIN.size} liba_2.orig.tar.xz

-----BEGIN PGP SIGNATURE-----
""".encode()


class Mirror(http.server.HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.files: dict[str, bytes] = {}


class MirrorHandler(http.server.BaseHTTPRequestHandler):
    server: Mirror

    def do_GET(self) -> None:
        content = self.server.files.get(self.path.removeprefix("/"))
        self.send_response_only(200 if content else 404)
        self.end_headers()
        self.wfile.write(content or b"")


class Release(unittest.TestCase):
    def setUp(self) -> None:
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.project = dataclasses.replace(read_project(), target_folder=self.work)
        self.mirror = self.enterContext(Mirror())
        threading.Thread(target=self.mirror.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.mirror.shutdown)
        url = f"http://127.0.0.1:{self.mirror.server_port}"
        self.enterContext(mock.patch("mirror.mirror_url", return_value=url))

    def assert_refused(self, *arguments: str | Path, named: str) -> None:
        command = [ROOT / "scripts/release", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn(named, done.stderr)

    def test_a_file_of_the_release_is_never_overwritten(self) -> None:
        (self.work / "SHA256SUMS").write_text("mine")
        self.assert_refused(self.work, named="SHA256SUMS")
        self.assertEqual([file.read_text() for file in self.work.iterdir()], ["mine"])

    def test_an_unknown_target_is_refused_before_anything_is_written(self) -> None:
        self.assert_refused(self.work / "new", "linux-x86", named="linux-x64")
        self.assertEqual(list(self.work.iterdir()), [])

    def test_only_the_pinned_bytes_are_taken_from_a_mirror(self) -> None:
        for served in (b"", b"an archivE", CONTENT + b"!", CONTENT[:-1]):
            self.mirror.files[PIN.location] = served
            self.assertRaises(ReleaseError, mirror.fetch, self.project, PIN)
            self.assertEqual(list(self.work.iterdir()), [])

    def test_the_cache_serves_a_whole_file_and_replaces_a_damaged_one(self) -> None:
        self.mirror.files[PIN.location] = CONTENT
        mirror.fetch(self.project, PIN).write_bytes(b"damaged")
        mirror.fetch(self.project, PIN)
        self.mirror.files.clear()
        self.assertEqual(mirror.fetch(self.project, PIN).read_bytes(), CONTENT)

    def test_a_source_is_its_description_and_the_files_that_it_lists(self) -> None:
        self.mirror.files["pool/main/liba/liba/liba_2-3.dsc"] = DESCRIPTION
        self.mirror.files["pool/main/liba/liba/liba_2.orig.tar.xz"] = CONTENT
        self.assertRaises(ReleaseError, sources.fetch_source, self.project, Source("liba", "9:2-3"))
        fetched = sources.fetch_source(self.project, Source("liba", "1:2-3"))
        self.assertEqual([file.read_bytes() for file in fetched], [DESCRIPTION, CONTENT])

    def test_an_archive_depends_on_neither_the_clock_nor_its_name_nor_the_order(self) -> None:
        tree = {"a": files.File(b"1"), "b": files.File(b"2", is_executable=True)}
        for write in (files.write_tar_gz, files.write_zip):
            first, second = (self.work / f"{write.__name__}-{number}" for number in (1, 2))
            write(first, files.under("top", tree), self.project)
            with mock.patch("time.time", return_value=time.time() + 1000):
                write(second, files.under("top", dict(reversed(tree.items()))), self.project)
            self.assertEqual(first.read_bytes(), second.read_bytes())

    def test_a_pre_release_gets_pythons_spelling(self) -> None:
        spellings = {"1.2.3": "1.2.3", "1.2.3-rc.1": "1.2.3rc1", "1.2.3-beta.2": "1.2.3b2"}
        for version, spelling in spellings.items():
            project = dataclasses.replace(self.project, version=version)
            self.assertEqual(wheel.python_version(project), spelling)
        project = dataclasses.replace(self.project, version="1.2.3-nightly")
        self.assertRaises(ReleaseError, wheel.python_version, project)
