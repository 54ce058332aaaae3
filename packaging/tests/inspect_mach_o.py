"""Holds macOS executables to the tag of their wheel, on a machine that cannot run them.

inspect_mach_o.py WHEEL EXECUTABLE...
"""

import re
import struct
import sys
from pathlib import Path

MAGIC = 0xFEEDFACF
PROCESSORS = {"x86_64": 0x01000007, "arm64": 0x0100000C}
EXECUTABLE = 2
HEADER_SIZE = 32

LOAD_LIBRARY = 0x0C
CODE_SIGNATURE = 0x1D
BUILD_VERSION = 0x32


def load_commands(image: bytes, count: int) -> list[tuple[int, bytes]]:
    commands = []
    offset = HEADER_SIZE
    for _ in range(count):
        kind, size = struct.unpack_from("<II", image, offset)
        commands.append((kind, image[offset : offset + size]))
        offset += size
    return commands


def inspect(file: Path, processor: str, oldest_macos: tuple[int, int]) -> None:
    image = file.read_bytes()
    magic, built_for, _, file_type, count = struct.unpack_from("<5I", image)
    assert (magic, built_for, file_type) == (MAGIC, PROCESSORS[processor], EXECUTABLE), file
    commands = load_commands(image, count)

    _, minor, major = struct.unpack_from("<BBH", dict(commands)[BUILD_VERSION], 12)
    assert (major, minor) <= oldest_macos, f"{file} needs macOS {major}.{minor}"
    # Apple's processors run only signed code.
    assert processor != "arm64" or CODE_SIGNATURE in dict(commands), f"{file} is not signed"
    libraries = [
        body[24:].rstrip(b"\0").decode() for kind, body in commands if kind == LOAD_LIBRARY
    ]
    assert all(path.startswith(("/usr/lib/", "/System/")) for path in libraries), libraries
    print(f"{file.name}: {processor}, macOS {major}.{minor}, {', '.join(libraries)}")


def main() -> None:
    wheel, *executables = sys.argv[1:]
    [(major, minor, processor)] = re.findall(r"macosx_(\d+)_(\d+)_(\w+)\.whl$", wheel)
    for executable in executables:
        inspect(Path(executable), processor, (int(major), int(minor)))


if __name__ == "__main__":
    main()
