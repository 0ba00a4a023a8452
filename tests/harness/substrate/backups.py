"""Backups of an install, and what a restore must bring back."""

import itertools

import pyrage

from tests.harness.kube import Kube
from tests.harness.operations import call, succeeded
from tests.harness.playbooks import ROOT

POOLS = {"actor-id-jwt-pool", "actor-id-ca-pool", "service-dns-ca-pool", "pod-identity-ca-pool"}
ACCOUNT = "system:serviceaccount:ate-system:substrate-backup"


class Backups:
    def __init__(self, folder):
        self._paths = (folder / f"backup-{number}.age" for number in itertools.count())
        self._key = pyrage.x25519.Identity.generate()

    def variables(self):
        """For both playbooks, with a path that is not yet taken."""
        return {
            "agentinfra_backup": ["substrate"],
            "agentinfra_backup_path": str(next(self._paths)),
            "agentinfra_backup_recipients": [str(self._key.to_public())],
            "agentinfra_backup_identity": str(self._key),
        }

    def attempt(self, install, **options):
        return call("backup", install.cluster, variables=self.variables(), **options)

    def take(self, install, cluster_uid=None, **options):
        """Returns the variables that restore it."""
        variables = self.variables()
        pinned = {**variables, "agentinfra_cluster_uid": cluster_uid}
        succeeded(call("backup", install.cluster, variables=pinned, **options))
        return variables


def registration(install):
    return Kube(install.cluster, "agentinfra-registration")


def grant_backup_rights(install):
    if not install.kube.get("namespace", "agentinfra-registration"):
        registration(install).make_namespace()
    install.cluster.kubectl("apply", "-f", ROOT / "examples/rbac/substrate-backup.yml")


def key_pools(install):
    secrets = install.kube.get("secrets", "--all-namespaces")["items"]
    return {
        secret["metadata"]["name"]: (secret["type"], secret["data"], secret["metadata"].get("annotations"))
        for secret in secrets
        if secret["metadata"]["name"] in POOLS
    }


def delete_key_pools(install):
    for namespace in ("ate-system", "podcertificate-controller-system"):
        Kube(install.cluster, namespace)("delete", "secret", *POOLS, "actor-id-ca-certs", "--ignore-not-found")


def ledger(install):
    """Its data, and its annotations."""
    found = registration(install).get("configmap", "ledger")
    return found and (found["data"], found["metadata"].get("annotations", {}))
