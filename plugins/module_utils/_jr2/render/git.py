"""The Secrets that clone and push, and the lists by which the Orchestrator finds them."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._kube.apply.plan import Wanted
from ..._kube.objects import Object, encode_data, skeleton
from ..._pki.ssh import generate_ssh_key
from ..inputs.git_rules import deploy_key_names, pushes
from ..inputs.settings import GitCredential
from ..upstream import release
from .context import Context

_SIGNING_KEYS = {"ssh": "identity", "gpg": "private.asc"}


@dataclass
class Git:
    secrets: list[Object] = field(default_factory=list)
    manifests: dict[str, str] = field(default_factory=dict)


def render_git(context: Context) -> Git:
    git, settings = Git(), context.settings
    entries = []
    for order, entry in enumerate(settings.git if pushes(settings) else ()):
        record, data = _push_material(context, entry, order)
        if record["push"]:
            git.secrets.append(context.secret(entry.push_secret, data, {release.PUSH_LABEL: "true"}))
            signing = {"sign": record["sign"]["format"]} if "sign" in record else {}
            entries.append(
                {"match": entry.match, "order": order, "secret": entry.push_secret, "push": record["push"], **signing}
            )
    if entries:
        git.manifests["git-push.json"] = release.pretty({"version": 1, "entries": entries})
    clones = [entry for entry in settings.git if entry.clone.token and settings.sandboxed]
    for entry in clones:
        git.secrets.append(context.secret(entry.clone_secret, _login(entry.clone.token), {release.CLONE_LABEL: "true"}))
    if clones:
        git.manifests["git-clone.json"] = release.pretty(
            {"version": 1, "secrets": [each.clone_secret for each in clones]}
        )
    return git


def missing_deploy_keys(context: Context) -> list[Wanted]:
    """A deploy key is the user's from the moment that it exists: unlabelled, unrecorded and never written again."""
    wanted = []
    for name in deploy_key_names(context.settings):
        if context.seen.named("Secret", name) is None:
            data = encode_data(dict(zip(("identity", "identity.pub"), generate_ssh_key("jr2-git-ssh"), strict=True)))
            body = {**skeleton(context.ref("Secret", name)), "type": "Opaque", "data": data}
            wanted.append(Wanted(body, shared=True, is_key=True))
    return wanted


def _login(token: str) -> dict[str, str]:
    return {"username": "x-access-token", "password": token}


def _push_material(context: Context, entry: GitCredential, order: int) -> tuple[Object, dict[str, str | bytes]]:
    data: dict[str, str | bytes] = {}
    record: Object = {"match": entry.match, "order": order, "push": []}
    if entry.push.ssh_key:
        source = context.seen.secret(entry.push.ssh_key)
        if lacking := [key for key in ("identity", "known_hosts") if not source.get(key)]:
            context.warnings.append(
                f"{entry.path} cannot push over ssh: the Secret {entry.push.ssh_key} has no {' or '.join(lacking)}."
            )
        else:
            data |= {key: source[key] for key in ("identity", "identity.pub", "known_hosts") if source.get(key)}
            record["push"].append("ssh")
    if entry.push.token:
        data |= _login(entry.push.token)
        record["push"].append("token")
    if sign := entry.sign:
        key = _SIGNING_KEYS[sign.format]
        if material := context.seen.secret(sign.secret).get(key):
            data[f"sign.{key}"] = material
            record["sign"] = {"format": sign.format, "name": sign.name, "email": sign.email}
        else:
            context.warnings.append(f"{entry.path} cannot sign: the Secret {sign.secret} has no {key}.")
    if entry.committer:
        record["committer"] = entry.committer
    return record, {"entry.json": release.compact(record), **data}
