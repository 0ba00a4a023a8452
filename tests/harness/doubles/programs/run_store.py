"""The Orchestrator's database of runs: SQLite in WAL mode, with jr2's table, open for as long as the process lives."""

import json
import sqlite3
import threading
import time

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS machine_snapshots (
    run_id TEXT PRIMARY KEY, status TEXT NOT NULL, snapshot TEXT NOT NULL,
    reason TEXT, updated_at TEXT NOT NULL, dispatch_effect TEXT
);
CREATE INDEX IF NOT EXISTS by_dispatch_effect ON machine_snapshots (dispatch_effect);
"""


class Runs:
    def __init__(self, path):
        self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._lock = threading.Lock()

    def add(self, assembly, status):
        """Commits one row. The runs are numbered from 1, so a gap shows a lost row."""
        now = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
        with self._lock:
            (count,) = self._database.execute("SELECT count(*) FROM machine_snapshots").fetchone()
            row = (f"run-{count + 1}", status, json.dumps({"assembly": assembly}), now)
            self._database.execute("INSERT INTO machine_snapshots VALUES (?, ?, ?, NULL, ?, NULL)", row)
        return row[0]

    def keep_adding(self, assembly):
        def write():
            while self.add(assembly, "live"):
                time.sleep(0.01)

        threading.Thread(target=write, daemon=True).start()

    def ids(self):
        with self._lock:
            return [row[0] for row in self._database.execute("SELECT run_id FROM machine_snapshots ORDER BY rowid")]
