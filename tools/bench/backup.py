"""backup.yml and restore.yml beside `kubectl exec` with `tar`, on a real node."""

import os
import shlex
import tempfile

from tests.harness.cluster import NodeCluster, program, why_no_nodes
from tests.harness.doubles import KIT_VERSION, REGISTRY, build_images
from tests.harness.jr2.backups import Backups
from tests.harness.jr2.instance import NO_PARTS, Instance
from tests.harness.kube import Kube, manifest
from tests.harness.operations import succeeded

from .timing import Bench, Command

VOLUME = "/instance/.jr2"
# A fifth is the database, a tenth is files of 10 kB, and the rest is files of 1 MB.
FILL = f"""
import json, os, sqlite3, sys
megabytes, tree = int(sys.argv[1]), "{VOLUME}/assemblies/0123456789ab"
os.makedirs(tree)
for size, count in ((10_000, megabytes * 10), (1_000_000, megabytes * 7 // 10)):
    for number in range(count):
        with open(f"{{tree}}/{{size}}-{{number}}", "wb") as file:
            file.write(os.urandom(size))
rows = ((str(number), json.dumps(os.urandom(50_000).hex())) for number in range(megabytes * 2))
with sqlite3.connect("{VOLUME}/state.db") as database:
    database.executemany("INSERT INTO machine_snapshots VALUES (?, 'done', ?, NULL, '', NULL)", rows)
database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
"""


def start_peer(kube: Kube) -> None:
    """A pod for tar to fill a volume in. Unlike a restore's, its start is not timed."""
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    container = {
        "name": "main",
        "image": f"{REGISTRY}/jr2-orchestrator:{KIT_VERSION}",
        "command": ["sleep", "86400"],
        "volumeMounts": [{"name": "data", "mountPath": VOLUME}],
    }
    pod = {"containers": [container], "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "peer"}}]}
    kube.make_namespace().create(
        manifest("PersistentVolumeClaim", "peer", spec=claim), manifest("Pod", "peer", spec=pod)
    )
    kube("wait", "pod/peer", "--for=condition=Ready", "--timeout=120s")


def measure(bench: Bench, megabytes: int) -> None:
    instance, peer = Instance(bench.cluster, Kube(bench.cluster, "saved")), Kube(bench.cluster, "peer")
    instance.variables.update(NO_PARTS, jr2_operator_manage=False, jr2_storage_size=f"{2 * megabytes}Mi")
    succeeded(instance.converge())
    start_peer(peer)
    instance.kube("exec", "deployment/jr2-orchestrator", "--", "python3", "-c", FILL, str(megabytes))
    archive, plain = bench.scratch / "backup.age", bench.scratch / "plain.tar"
    variables = instance.variables | Backups(archive).variables

    def kubectl(arguments: str) -> Command:
        return ["sh", "-c", f"exec {shlex.quote(str(program('kubectl')))} exec {arguments} {shlex.quote(str(plain))}"]

    def back_up(_round: int) -> Command:
        archive.unlink(missing_ok=True)
        return bench.playbook("backup.yml", "backup", variables)

    def restore(_round: int) -> Command:
        succeeded(instance.teardown(agentinfra_purge=True))
        os.sync()  # A restore waits for the disk, which must not be busy with what tar has left unwritten.
        return bench.playbook("restore.yml", "backup", variables)

    def untar(_round: int) -> Command:
        peer("exec", "peer", "--", "sh", "-c", f"rm -rf {VOLUME}/*")
        os.sync()
        return kubectl(f"-n peer -i peer -- tar -C {VOLUME} -xf - <")

    tar = kubectl(f"-n saved deployment/jr2-orchestrator -- tar -C {VOLUME} -cf - . >")
    for name, ours, theirs in (("backup.yml", back_up, tar), ("restore.yml", restore, untar)):
        commands = {name: ours, "kubectl exec with tar": theirs}
        playbook, by_hand = bench.medians(f"{name}, for a volume of {megabytes} MB", commands, unchanged=False)
        bench.goal(f"the speed of {name} / that of tar", by_hand.seconds / playbook.seconds, at_least=0.5)
        bench.goal("megabytes resident", playbook.megabytes, at_most=150)


def main(megabytes: str = "500") -> bool:
    if reason := why_no_nodes():
        print(f"\nSkipped the backup's timings, which need a real node: {reason}")
        return False
    with NodeCluster(nodes=1) as cluster, tempfile.TemporaryDirectory() as scratch:
        cluster.load_images(*build_images())
        bench = Bench(cluster, scratch)
        measure(bench, int(megabytes))
    return bench.missed
