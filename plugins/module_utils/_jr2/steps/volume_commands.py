"""The commands that read and fill the volumes. jr2's images have only Node, sh, GNU tar and coreutils for this."""

from __future__ import annotations

_SCRATCH = "/tmp/agentinfra-backup"

# A copy of state.db as a file lacks whatever is still in its log, which can be everything.
_SNAPSHOT = """
const fs = require("node:fs"), { DatabaseSync } = require("node:sqlite");
const [volume, scratch] = process.argv.slice(1);
const found = { database: fs.existsSync(`${volume}/state.db`), runs: 0, live: [], current: "" };
if (found.database) {
  const source = new DatabaseSync(`${volume}/state.db`, { readOnly: true });
  source.exec("PRAGMA busy_timeout = 30000");
  source.prepare("VACUUM INTO ?").run(`${scratch}/state.db`);
  source.close();
  const copy = new DatabaseSync(`${scratch}/state.db`, { readOnly: true });
  found.runs = copy.prepare("SELECT count(*) AS runs FROM machine_snapshots").get().runs;
  found.live = copy.prepare(`
    SELECT iif(json_valid(snapshot), snapshot ->> '$.assembly', NULL) AS assembly,
      count(*) AS runs, min(run_id) AS first
    FROM machine_snapshots WHERE status = 'live' GROUP BY 1`).all();
  copy.close();
}
const pointer = `${volume}/assemblies/current`;
if (fs.existsSync(pointer)) found.current = fs.readFileSync(pointer, "utf8").trim();

// Charts arrive at any time, lock or no lock, so each is copied until it has held still.
const stamp = (path) => ["ino", "size", "mtimeMs"].map((key) => fs.statSync(path)[key]).join();
function copy(from, to) {
  try {
    const entry = fs.lstatSync(from);
    if (entry.isSymbolicLink()) return fs.symlinkSync(fs.readlinkSync(from), to);
    if (entry.isDirectory()) {
      fs.mkdirSync(to);
      return fs.readdirSync(from).forEach((name) => copy(`${from}/${name}`, `${to}/${name}`));
    }
    for (let attempt = 0; attempt < 100; attempt++) {
      const before = stamp(from);
      fs.copyFileSync(from, to);
      if (stamp(from) === before) return;
    }
    throw new Error(`${from} keeps changing`);
  } catch (error) {
    if (error.code !== "ENOENT" || error.path !== from) throw error;
  }
}
copy(`${volume}/charts`, `${scratch}/charts`);
console.log(JSON.stringify(found));
"""

# Leaves the entries of the folder $1 in "$@". The folder itself is the provisioner's, and tar may not change it.
_ENTRIES = """
set -e
cd "$1"
ls -A >/dev/null
set --
for entry in * .[!.]* ..?*; do
  [ "$entry" != lost+found ] || continue
  if [ -e "$entry" ] || [ -L "$entry" ]; then set -- "$@" "./$entry"; fi
done
"""
_TAR = "tar --create --file=- --numeric-owner --hard-dereference --blocking-factor=256 --files-from=/dev/null"
# Of 128 kB each.
_RECORDS_BETWEEN_SYNCS = 256


def snapshot(folder: str, run: str) -> list[str]:
    """Copies the database and the Charts out of the volume, and prints what it found as JSON."""
    script = f"""
set -e
rm -rf {_SCRATCH}-*
mkdir -m 700 "$2"
node --no-warnings --input-type=commonjs --eval "$3" "$1" "$2" || {{ rm -rf "$2"; exit 1; }}
"""
    return _sh(script, folder, f"{_SCRATCH}-{run}", _SNAPSHOT)


def read_snapshot(run: str) -> list[str]:
    """And removes it."""
    return _sh(f"""scratch=$1; trap 'rm -rf "$scratch"' EXIT{_ENTRIES}{_TAR} "$@" """, f"{_SCRATCH}-{run}")


def read_rest_of_state(folder: str) -> list[str]:
    """An Assembly never changes, so a file that does is one that is being collected, and that is a failure."""
    left_out = ("charts", "state.db", "state.db-*", "assemblies/.staging-*", f"assemblies/*.tmp-{'[0-9a-f]' * 8}")
    patterns = " ".join(f"--exclude='./{pattern}'" for pattern in left_out)
    return _sh(f'{_ENTRIES}{_TAR} --anchored --no-wildcards-match-slash {patterns} "$@"', folder)


def read_conversations(folder: str) -> list[str]:
    """tar exits with 1 if a file grew or went meanwhile. Records are only appended to, and jr2 drops a cut-off line."""
    return _sh(f'{_ENTRIES}{_TAR} "$@" || [ $? = 1 ]', folder)


def fill(folder: str) -> list[str]:
    """Everything that was there goes first, or SQLite would replay an old log into the restored database.

    The disk works while the rest is still arriving. tar's side prints marks, and one sync serves all that are waiting.
    What follows tar's own end is read too, so that the last mark comes only once all of the input has arrived.
    """
    return _sh(
        f"""{_ENTRIES}rm -rf "$@"
{{
  tar --extract --file=- --numeric-owner --preserve-permissions --blocking-factor=256 --read-full-records \\
    --checkpoint={_RECORDS_BETWEEN_SYNCS} --checkpoint-action='exec=printf .'
  cat >/dev/null
  printf E
}} | {{
  last=
  while marks=$(dd bs=64k count=1 status=none) && [ "$marks" ]; do sync -f .; last=$marks; done
  [ "${{last##*.}}" = E ]
}}
""",
        folder,
    )


def _sh(script: str, *arguments: str) -> list[str]:
    return ["sh", "-c", script, "sh", *arguments]
