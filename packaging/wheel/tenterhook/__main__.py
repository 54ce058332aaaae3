"""`python -m tenterhook`."""

from tenterhook import run_tenterhook

run_tenterhook()
