"""Small valid documents."""

IMAGE = "registry.example.org/bot@sha256:" + "a" * 64
CANARY = "canary-7f3e9b1c"


def template(name="bot", atespace="billing", value=CANARY, **fields):
    return {
        "metadata": {"atespace": atespace, "name": name},
        "containers": [{"name": "main", "image": IMAGE, "env": [{"name": "TOKEN", "value": value}]}],
        "snapshotConfig": {"storageLocation": "gs://snapshots/billing/"},
        "sandboxConfig": {"sandboxClass": "SANDBOX_CLASS_GVISOR", "configName": "gvisor-default"},
        **fields,
    }


def ax(kind, name, atespace="billing", **spec):
    return {
        "apiVersion": "ax.io/v1alpha1",
        "kind": kind,
        "metadata": {"name": name, "atespace": atespace},
        "spec": spec,
    }


def workspace(name="src", branch="main", **where):
    return ax("Workspace", name, **where, git=[{"name": "app", "repo": "https://git.example.org/a", "branch": branch}])


def gateway(name="out", host="git.example.org", **where):
    return ax("Gateway", name, **where, egress={"allowlist": {"hosts": [{"host": host, "port": 443}]}})


def model(name="planner", **spec):
    return ax("Model", name, **{"provider": "google", "model": "one", "parameters": {"topK": 1}, **spec})


def task(name, gateway_name="", workspaces=(), **where):
    return ax("Task", name, **where, gateway={"name": gateway_name}, workspaces=[{"name": w} for w in workspaces])
