"""`make bench`. Name some of the benchmarks, as in `make bench ARGS="jr2 apply"`, to run only those.

`backup=50` gives that one a volume of 50 MB, in place of 500.
"""

import importlib
import sys

BENCHMARKS = ("jr2", "rerun", "apply", "registration", "backup")

if __name__ == "__main__":
    asked = (each.split("=") for each in sys.argv[1:] or BENCHMARKS)
    missed = [importlib.import_module(f"tools.bench.{name}").main(*arguments) for name, *arguments in asked]
    sys.exit(any(missed))
