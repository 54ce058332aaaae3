"""The npm and Python launchers, with a shell script in place of the executable."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

PACKAGING = Path(__file__).resolve().parents[1]
CANNOT_RUN = 4

CLEANS_UP = """
trap 'sleep 0.2; echo cleaned; exit 130' INT TERM
echo ready
for _ in $(seq 600); do sleep 0.05; done
"""


def write_manifest(folder: Path, **fields: object) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text(json.dumps(fields))


def run(command: list[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)


class Launchers(unittest.TestCase):
    def setUp(self) -> None:
        work = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" é")))
        platform = run(["node", "-p", "process.platform + '-' + process.arch"]).stdout.strip()
        self.platform_package = work / f"node_modules/tenterhook-{platform}"
        self.npm_launcher = work / "node_modules/tenterhook"
        shutil.copytree(PACKAGING / "npm", self.npm_launcher)
        dependencies = {self.platform_package.name: "1.0.0"}
        write_manifest(self.npm_launcher, version="1.0.0", optionalDependencies=dependencies)
        write_manifest(self.platform_package, version="1.0.0")
        self.by_node = ["node", str(self.npm_launcher / "tenterhook.js")]

        self.python_package = work / "tenterhook"
        shutil.copytree(PACKAGING / "wheel/tenterhook", self.python_package)
        self.by_python = ["env", f"PYTHONPATH={work}", sys.executable, "-m", "tenterhook"]

    def launchers_of(self, script: str) -> Iterator[list[str]]:
        for package in (self.platform_package, self.python_package):
            (package / "bin").mkdir()
            (package / "bin/tenterhook").write_text(f"#!/bin/sh\n{script}\n")
            (package / "bin/tenterhook").chmod(0o755)
        yield self.by_node
        yield self.by_python

    def assert_refuses(self, command: list[str], named: str) -> None:
        done = run(command)
        self.assertEqual(done.returncode, CANNOT_RUN, done.stderr)
        self.assertIn(named, done.stderr)

    def test_arguments_input_and_exit_code_pass_through(self) -> None:
        arguments = ["two words", "", "$(x) 'é\"", "--version"]
        for launcher in self.launchers_of('printf "%s\\n" "$@"; cat; exit 3'):
            done = run([*launcher, *arguments], "input")
            self.assertEqual((done.returncode, done.stdout.split("\n")), (3, [*arguments, "input"]))

    def test_an_interrupted_program_cleans_up_before_the_launcher_exits(self) -> None:
        for launcher in self.launchers_of(CLEANS_UP):
            for sent in (signal.SIGINT, signal.SIGTERM):
                # A shell's background job ignores SIGINT, and so would the program.
                command = ["env", "--default-signal=INT", *launcher]
                with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
                    assert process.stdout
                    process.stdout.readline()
                    process.send_signal(sent)
                    self.assertEqual(process.wait(), 130)
                    self.assertEqual(process.stdout.read(), "cleaned\n")

    def test_the_launcher_ends_by_the_signal_that_ended_the_program(self) -> None:
        for launcher in self.launchers_of("kill -TERM $$"):
            self.assertEqual(run(launcher).returncode, -signal.SIGTERM)

    def test_python_adds_its_own_folder_at_the_end_of_the_path(self) -> None:
        _, launcher = self.launchers_of('echo "$PATH"')
        expected = f"{os.environ['PATH']}:{Path(sys.executable).parent}\n"
        self.assertEqual(run(launcher).stdout, expected)

    def test_a_missing_executable_is_named(self) -> None:
        for launcher in (self.by_node, self.by_python):
            self.assert_refuses(launcher, "bin/tenterhook")

    def test_a_missing_platform_package_is_named(self) -> None:
        shutil.rmtree(self.platform_package)
        self.assert_refuses(self.by_node, f"{self.platform_package.name}@1.0.0")

    def test_a_platform_package_of_another_version_is_refused(self) -> None:
        write_manifest(self.platform_package, version="0.9.0")
        self.assert_refuses(self.by_node, "0.9.0")

    def test_a_platform_with_no_package_is_told_of_the_others(self) -> None:
        others = {"tenterhook-other-x64": "1.0.0"}
        write_manifest(self.npm_launcher, version="1.0.0", optionalDependencies=others)
        self.assert_refuses(self.by_node, "tenterhook-other-x64")
