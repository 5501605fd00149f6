"""Run the benchmark suites, and print each comparison as a ratio."""

import os
import sys
from argparse import ArgumentParser
from importlib import import_module

from benchmarks.measure import BenchmarkError
from benchmarks.subject import PYTORCH, TRIAL, Subject, scratch_folder

SUITES = ("startup", "readers", "locking", "commands", "daily", "first-run", "builds", "rebuilds")

parser = ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} [default: all]")
parser.add_argument("--trial", action="store_true", help="put a small package in place of PyTorch")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"There is no suite named {min(unknown)}. The suites are {', '.join(SUITES)}.")

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its bytecode
with scratch_folder() as shared, Subject(TRIAL if arguments.trial else PYTORCH, shared) as subject:
    for suite in arguments.suites or SUITES:
        compare = import_module(f"benchmarks.{suite.replace('-', '_')}").compare
        try:
            with scratch_folder() as scratch:
                for comparison in compare(scratch, subject):
                    print(comparison, flush=True)
        except BenchmarkError as error:
            sys.exit(f"{suite}: {error}")
