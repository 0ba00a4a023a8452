"""Backups of a test's Instance, and what its Orchestrator stores."""

import json

from pyrage.x25519 import Identity

from tests.harness.operations import call

IN_ORCHESTRATOR = ("exec", "deployment/jr2-orchestrator", "--", "sh", "-c")
IN_HARNESS = ("exec", "jr2-instance-harness-0", "--container=harness", "--", "sh", "-c")


class Backups:
    """`variables` is for running a real playbook."""

    def __init__(self, path):
        self.identity = Identity.generate()
        self.variables = {
            "agentinfra_backup": ["jr2"],
            "agentinfra_backup_path": str(path),
            "agentinfra_backup_recipients": [str(self.identity.to_public())],
            "agentinfra_backup_identity": str(self.identity),
        }

    def take(self, instance, **options):
        return self._call("backup", instance, **options)

    def restore(self, instance, **options):
        return self._call("jr2_restore", instance, **options)

    def _call(self, module, instance, check_mode=False, **overrides):
        variables = json.loads(json.dumps({**instance.variables, **self.variables, **overrides}, default=str))
        return call(module, instance.cluster, check_mode=check_mode, variables=variables)


def stored(kube, token, **orders):
    """The Orchestrator's `runs` and `charts`, once it has carried out the orders."""
    ask = 'wget -qO- --header "Authorization: Bearer $1" --post-data "$2" http://127.0.0.1:4000/double/state'
    return json.loads(kube(*IN_ORCHESTRATOR, ask, "sh", token, json.dumps(orders)))
