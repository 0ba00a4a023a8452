"""What jr2 asks of a Sandbox image. It finds out only when a Sandbox fails to start, or a push fails."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from ..inputs.git_rules import Repo
from ..inputs.settings import GitCredential, Workspace
from .catalog import DEFAULT, PLATFORMS, Image, ImageSettings, PushTool

_PASSWD = "/etc/passwd"
# The Effector looks nowhere else, whatever the image's PATH says.
_TOOL_FOLDERS = ("/usr/local/bin", "/usr/bin", "/bin")
_SIGNING_TOOLS = {"ssh": ("ssh-keygen",), "gpg": ("gpg", "gpg-agent")}
_FALLBACK_UID = "1000"


def push_tools(workspace: Workspace, git: tuple[GitCredential, ...]) -> Iterator[PushTool]:
    """A push whose repository is chosen for each run can only be judged then."""
    for push in (effect for effect in workspace.effects if effect.kind == "push" and effect.repo):
        repo = Repo.parse(push.repo)
        entry, subject = repo.credential(git), f"push to {repo.identity} in the Workflow {workspace.workflow}"
        if repo.scheme == "ssh":
            yield PushTool("ssh", f"the ssh {subject}")
        if push.sign and entry and entry.sign:
            yield from (PushTool(program, f"the signed {subject}") for program in _SIGNING_TOOLS[entry.sign.format])


def stock_image_refusals(settings: ImageSettings, keys: Collection[str]) -> Iterator[str]:
    for tool in () if DEFAULT in keys else settings.tools.get(DEFAULT, ()):
        yield (
            f"{tool.push} needs {tool.program}, and would run in jr2's stock image, which has only git. Add "
            f"images/default/Dockerfile with {tool.program} in it, or give an image that has it to the Workspace or "
            "as default in jr2_sandbox_images"
        )


def files_to_read(tools: Sequence[PushTool]) -> list[str]:
    return [_PASSWD, *dict.fromkeys(f"{folder}/{tool.program}" for tool in tools for folder in _TOOL_FOLDERS)]


def tool_refusals(image: Image, tools: Sequence[PushTool], files: Mapping[str, bytes]) -> Iterator[str]:
    user = (image.user or "").partition(":")[0] or _FALLBACK_UID
    entries = [line.split(":") for line in files.get(_PASSWD, b"").decode(errors="replace").splitlines()]
    is_listed = any(len(fields) > 2 and fields[2 if user.isdecimal() else 0] == user for fields in entries)
    for tool in tools:
        if not any(f"{folder}/{tool.program}" in files for folder in _TOOL_FOLDERS):
            yield (
                f"{image.label}: {tool.push} needs {tool.program}, and the image has none in "
                f"{', '.join(_TOOL_FOLDERS)}. Install it in the Dockerfile"
            )
        if tool.program == "ssh" and not is_listed:
            yield (
                f"{image.label}: {tool.push} needs a line in {_PASSWD} for the user {user}, without which ssh does "
                "not start. Add that user in the Dockerfile"
            )


def user_problem(image: Image, settings: ImageSettings) -> str:
    """Empty if a Sandbox can start. Only the image of a User Container may run as root or by a name."""
    user = (image.user or "").partition(":")[0]
    exempt = settings.confined is not None and image.key not in settings.confined
    if exempt or not image.user or (user.isdecimal() and int(user)):
        return ""
    way_out = "Write USER as a number other than 0, such as 1000, or leave USER out"
    if settings.confined is None and image.key != DEFAULT:
        way_out += '. If only a User Container runs this image, give user: ""'
    return f"{image.label}: its user is {image.user}, and jr2 starts no Sandbox as root or as a named user. {way_out}"


def platform_problem(platforms: Sequence[str]) -> str:
    if not platforms or not set(platforms) <= set(PLATFORMS):
        return (
            f"jr2_platforms, or platforms in the config, must list {' or '.join(PLATFORMS)} or both, and has "
            f"{', '.join(platforms) or 'none'}"
        )
    return ""
