"""Image layers with PostgreSQL, and with the library that the signer needs."""

import re
from pathlib import Path

from tests.harness.cluster import program
from tests.harness.cluster.oci import Layer
from tests.harness.cluster.processes import run
from tests.harness.doubles.runtime_layers import _add_libraries, packages_layer


def postgres_layer():
    layer, prefix = Layer(), program("postgres").parent.parent
    programs = [prefix / "bin" / name for name in ("postgres", "initdb", "psql", "pg_dump")]
    modules = [prefix / "lib" / name for name in ("plpgsql.so", "dict_snowball.so")]
    share = next(prefix.glob("share/**/postgres.bki")).parent
    data = [
        path
        for pattern in ("*.*", "extension/plpgsql*", "timezonesets/*", "tsearch_data/*")
        for path in share.glob(pattern)
    ]
    for path in (*programs, *modules, *filter(Path.is_file, data)):
        layer.copy(path, path, 0o755)  # Their paths are compiled in.
    for path in programs:
        layer.link(f"/usr/local/bin/{path.name}", str(path))
    _add_libraries(layer, programs)
    (zones,) = re.findall(r"--with-system-tzdata=([^' ]+)", run(prefix / "bin/pg_config", "--configure").stdout)
    layer.copy(f"{zones}/UTC", prefix / "share/zoneinfo/UTC")
    return layer.pack()


def cryptography_layer():
    return packages_layer("cryptography", "_cffi_backend*.so")
