"""Starts the executables that this package holds. It has no Python API."""

import os
import signal
import subprocess
import sys
from typing import NoReturn

# tenterhook's own exit code for a machine that cannot run it.
CANNOT_RUN = 4


def run_tenterhook() -> NoReturn:
    # tenterhook fetches with pip, and this may be the only Python on the machine.
    search_path = [*os.get_exec_path(), os.path.dirname(sys.executable)]
    os.environ["PATH"] = os.pathsep.join(search_path)
    _run("tenterhook")


def run_tenterhook_hooks() -> NoReturn:
    _run("tenterhook-hooks")


def _run(program: str) -> NoReturn:
    executable = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", program)
    try:
        if sys.platform == "win32":
            # Windows has no exec. Its console gives Ctrl-C to the program too, which cleans up.
            signal.signal(signal.SIGINT, lambda _signal, _frame: None)
            sys.exit(subprocess.call([f"{executable}.exe", *sys.argv[1:]]))
        else:
            # Python ignores these, and the program would inherit that.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            os.execv(executable, [executable, *sys.argv[1:]])
    except OSError as error:
        print(f"error: cannot start {executable}: {error.strerror}", file=sys.stderr)
        print("  = fix: install tenterhook again, where programs may run", file=sys.stderr)
        sys.exit(CANNOT_RUN)
