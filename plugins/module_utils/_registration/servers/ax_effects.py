"""Where what AX enforces differs from what its records say. These are pure functions.

AX reads a Task's Gateway, Workspaces and Model only when it reconciles that Task, and copies them into its sandbox.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..._core.errors import Failure, some
from ..._upstream.schema import Message, UnknownShape, field_of
from ..records import Key, Record, Shift

OPEN = "has no allowlist, so it allows all egress"
_UNTIL = "until AX next reconciles each, as on `ax apply` or a resume"
_WITHOUT = {
    "Gateway": "access was not revoked: these Tasks refer to it, and would get open egress without it",
    "Workspace": "these Tasks bind it, and would get an empty folder without it",
}
NEEDED_BY_TASKS = tuple(_WITHOUT)


def allows_everything(record: Record) -> bool:
    return record.key.kind == "Gateway" and _allowed_hosts(record) is None


def users_of(key: Key, tasks: Iterable[Message]) -> list[str]:
    """`tasks` are those of its atespace. None names its Model, so any may have the key."""

    def uses(task: Message) -> bool:
        if key.kind == "Gateway":
            return bool(field_of(task, "spec", "gateway", "name") == key.name)
        return key.kind == "Model" or any(field_of(w, "name") == key.name for w in field_of(task, "spec", "workspaces"))

    return sorted(f"{key.atespace}/{task.metadata.name}" for task in tasks if uses(task))


def why_needed(key: Key, users: list[str]) -> str:
    return f"{_WITHOUT[key.kind]}: {some(users)}"


def caveat(shift: Shift, users: Callable[[], list[str]]) -> str:
    """What a write leaves as it was, or "". It asks for the record's users only if they matter."""
    if not _reaches_tasks(shift):
        return ""
    try:
        tasks = some(users())
    except Failure as failure:
        tasks = f"(they cannot be listed. {failure})"
    if shift.key.kind == "Model":
        return _key_caveat(shift, tasks)
    kept = "egress" if shift.key.kind == "Gateway" else "content"
    return tasks and f"it is not enforced yet: these Tasks keep their earlier {kept} {_UNTIL}: {tasks}"


def _reaches_tasks(shift: Shift) -> bool:
    before, after = shift.before, shift.after
    if shift.key.kind == "Model":
        return shift.resumed or (any(_secret(before)) and _secret(before) != _secret(after))
    if shift.key.kind == "Gateway" and before and after:
        return _allowed_hosts(before) != _allowed_hosts(after)
    return after is not None


def _key_caveat(shift: Shift, tasks: str) -> str:
    secret, _ = _secret(shift.before)
    holders = [f"the Secret {shift.key.atespace}/{secret} stays"] if secret and not shift.after else []
    if tasks:
        holders.append(f"AX may have copied it into the ActorTemplates and snapshots of these Tasks: {tasks}")
    which = "any earlier key" if shift.resumed else "its key"
    if secret and shift.after:
        which = f"its earlier key, from the Secret {shift.key.atespace}/{secret},"
    return f"{which} is not revoked: {', and '.join(holders)}. Revoke it at the provider" if holders else ""


def _secret(model: Record | None) -> tuple[str, str]:
    return (model.message.spec.secret_key.name, model.message.spec.secret_key.key) if model else ("", "")


def _allowed_hosts(gateway: Record) -> set[bytes] | None:
    try:
        hosts = field_of(gateway.message, "spec", "egress", "allowlist", "hosts")
    except UnknownShape:  # Nothing is known of this kind of Gateway, so any change counts.
        return {gateway.digest.encode()}
    return {rule.SerializeToString() for rule in hosts} if gateway.message.spec.egress.HasField("allowlist") else None
