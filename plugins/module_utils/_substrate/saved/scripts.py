"""The commands and the SQL that dump the bundled database, and that load a dump into an empty one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._core.errors import Failure
from ..render.database import DATABASE_NAME

_LOGIN = ("--username=postgres", f"--dbname={DATABASE_NAME}")
# Its rows carry transaction numbers of this one server, and would replay old workers on another.
_OUTBOX = "worker_outbox"
# Large objects, which Substrate does not use, would put a COMMIT in the middle of the dump.
_PG_DUMP = ("pg_dump", *_LOGIN, "--no-owner", "--no-privileges", "--no-blobs", "--lock-wait-timeout=60s")
# The API server adds and drops the outbox's dated partitions all the time, and every write of a worker waits for that.
# So the rows, which take long, are dumped apart and with no lock on the outbox. Only an upgrade changes other tables.
DUMP_STEPS = (
    [*_PG_DUMP, "--section=pre-data", f"--exclude-table=*.{_OUTBOX}_p*"],
    [*_PG_DUMP, "--section=data", f"--exclude-table=*.{_OUTBOX}*"],
    [*_PG_DUMP, "--section=post-data", f"--exclude-table=*.{_OUTBOX}_p*"],
)
# Terse, since the details of an error quote rows, and templates can hold secrets.
PSQL = ["psql", *_LOGIN, "-AtqX", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]
_END, _TAIL_BYTES = b"-- PostgreSQL database dump complete", 512
_MARK = "Restored by agentinfra.kube from the backup "
_SESSION = "agentinfra.kube restore"

# What an install has before anyone uses it, and makes again by itself. A row in any other table is somebody's record.
_BOOKKEEPING = f"^(schema_migrations|atespaces|workers|{_OUTBOX}.*|leases|store|authorization_model)$"
_SCHEMAS = "SELECT oid FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'"
_TABLES = f"SELECT oid::regclass AS name, relname, relkind FROM pg_class WHERE relnamespace IN ({_SCHEMAS})"
# query_to_xml is SQL's only way to read a table whose name is a value. CASE keeps it from what is not a table.
_OCCUPIED = f"""
SELECT name::text FROM ({_TABLES}) AS found WHERE CASE WHEN relkind = 'r' AND relname !~ '{_BOOKKEEPING}'
THEN query_to_xml(format('SELECT 1 FROM ONLY %s LIMIT 1', name), false, true, '')::text <> '' END ORDER BY 1"""
# While the image sets up a new volume, it runs a server that listens on no address and is soon stopped.
SURVEY = f"""
SET lock_timeout = '5s';
SELECT json_build_object('occupied', ARRAY({_OCCUPIED}),
  'backup', coalesce(substring(shobj_description(oid, 'pg_database') FROM '^{_MARK}(.*)'), ''))
FROM pg_database WHERE datname = current_database() AND current_setting('listen_addresses') <> ''"""
# The session of a run that was killed can linger. This run has the lock, so any such session is a dead run's.
END_STRAY_LOADS = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '{_SESSION}'"

# The tables stay locked from before the check until the commit, so no record can arrive in between.
_OPENING = f"""
SET application_name = '{_SESSION}';
SET client_min_messages = error;
SET lock_timeout = '60s';
BEGIN ISOLATION LEVEL READ COMMITTED;
DO $$ DECLARE each text; BEGIN
  FOR each IN SELECT name::text FROM ({_TABLES}) AS found WHERE relkind IN ('r', 'p') LOOP
    EXECUTE format('LOCK TABLE %s', each);
  END LOOP;
  FOR each IN {_OCCUPIED} LOOP
    RAISE 'the database is not empty: % has rows', each;
  END LOOP;
  FOR each IN SELECT oid::regnamespace::text FROM ({_SCHEMAS}) AS found LOOP
    EXECUTE format('DROP SCHEMA %s CASCADE', each);
  END LOOP;
END $$;
CREATE SCHEMA public;
GRANT USAGE ON SCHEMA public TO PUBLIC;
"""


def whole(dump: Iterable[bytes]) -> Iterator[bytes]:
    """The same chunks, and then a failure unless they ended as a dump does."""
    tail = b""
    for chunk in dump:
        tail = (tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        yield chunk
    if _END not in tail:
        raise Failure("The dump of Substrate's database was cut off. It is safe to run again.")


def load(dump: Iterable[bytes], backup_id: str) -> Iterator[bytes]:
    """The input for `PSQL`. Only its last line commits, where --single-transaction would commit whatever had arrived.

    The same transaction marks the database, so that a rerun knows its own work from anyone else's records.
    """
    yield _OPENING.encode()
    yield from whole(dump)
    mark = (_MARK + backup_id).replace("'", "''")
    yield b"\nSET standard_conforming_strings = on;\n"
    yield f"COMMENT ON DATABASE {DATABASE_NAME} IS '{mark}';\nCOMMIT;\n".encode()
