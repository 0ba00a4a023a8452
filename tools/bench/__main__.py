"""`make bench`. Name some of the benchmarks, as in `make bench ARGS="jr2 apply"`, to run only those."""

import importlib
import sys

BENCHMARKS = ("jr2", "apply", "registration")

if __name__ == "__main__":
    missed = [importlib.import_module(f"tools.bench.{name}").main() for name in sys.argv[1:] or BENCHMARKS]
    sys.exit(any(missed))
