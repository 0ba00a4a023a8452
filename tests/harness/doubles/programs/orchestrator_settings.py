"""What the Orchestrator needs from its variables and mounts."""

import base64

import startup
from kubernetes_api import Api
from signing import sandbox_token

RIGHTS = {
    "sandboxes.core.jr2.dev": ["create", "watch", "delete"],
    "repos.core.jr2.dev": ["create", "watch"],
    "secrets": ["create", "patch"],
    "configmaps": ["create", "patch"],
    "services": ["create", "patch"],
}


class Settings:
    def __init__(self, root):
        self.state = root / "instance/.jr2"
        self.mounts = {"jr2-images": root / "etc/jr2/images", "jr2-held": root / "etc/jr2/held"}
        self.namespace = startup.variable("JR2_NAMESPACE")
        self.instance_token = startup.variable("JR2_INSTANCE_TOKEN")
        self.publish_token = startup.variable("JR2_PUBLISH_TOKEN")
        self.signing_key = _signing_key()
        startup.require(self.instance_token != self.publish_token, "JR2_PUBLISH_TOKEN equals JR2_INSTANCE_TOKEN")
        startup.require(
            startup.variable("JR2_INSTANCE_HARNESS_TOKEN") == sandbox_token(self.signing_key, "jr2-instance-harness"),
            "JR2_INSTANCE_HARNESS_TOKEN is not derived from JR2_SIGNING_KEY",
        )
        startup.writable(self.state)
        _check_images(self.images())
        _check_held(self.mounts["jr2-held"])

    def images(self):
        path = self.mounts["jr2-images"] / "images.json"
        return startup.json_object(startup.read(path), path)

    def check_cluster(self):
        # Node trusts the API server only through this variable.
        api = Api(startup.variable("NODE_EXTRA_CA_CERTS"))
        startup.require(self.namespace == api.namespace, "JR2_NAMESPACE is not the pod's namespace")
        api.require_rights(self.namespace, RIGHTS)


def _signing_key():
    try:
        key = base64.b64decode(startup.variable("JR2_SIGNING_KEY"), validate=True)
    except ValueError:
        key = None
    startup.require(key, "JR2_SIGNING_KEY is not base64")
    return key


def _check_images(images):
    for name in ("harness", "custodian"):
        startup.require(images.get(name) and isinstance(images[name], str), f"images.json names no {name} image")


def _check_held(folder):
    startup.read(folder / "program.lua")
    # Only the names that 0.5.1 reads: held-, effector- and git-.
    for path in folder.glob("*-*.json"):
        manifest = startup.manifest(path)
        if path.name.startswith("held-"):
            startup.require(isinstance(manifest.get("secrets"), list), f"{path} has no list of secrets")
            for secret in manifest["secrets"]:
                complete = all(secret.get(key) for key in ("name", "source", "hosts", "headers"))
                startup.require(complete, f"{path} has an incomplete secret")
