"""Every verb, with its share of the schedules and about how long its run is."""

from dataclasses import dataclass

from .case import Case, Site
from .sites.jr2 import Jr2
from .sites.jr2_on_nodes import Jr2OnNodes
from .sites.registration import Registration
from .sites.sets import Sets
from .sites.substrate import Substrate
from .sites.substrate_on_nodes import SubstrateOnNodes

_PLATFORMS = {
    Sets: "apply",
    Jr2: "jr2",
    Jr2OnNodes: "jr2",
    Registration: "registration",
    Substrate: "substrate",
    SubstrateOnNodes: "substrate",
}
# The sites of one lane work in turn. Registration's doubles stand where Substrate would.
LANES = ((Sets,), (Jr2, Jr2OnNodes), (Registration, Substrate, SubstrateOnNodes))


@dataclass(frozen=True)
class Verb:
    site: type[Site]
    method: str
    share: int
    # Of a run that nothing disturbs: its writes, and its requests before the first.
    writes: int
    reads: int

    @property
    def on_nodes(self) -> bool:
        return self.site in (Jr2OnNodes, SubstrateOnNodes)

    @property
    def name(self) -> str:
        return f"{_PLATFORMS[self.site]} {self.method.replace('_', ' ')}{' on nodes' if self.on_nodes else ''}"

    def prepare(self, site: Site) -> Case:
        return getattr(site, self.method)()


# A change of a share or of the order gives the seeds other schedules.
VERBS = (
    Verb(Sets, "first_converge", 24, writes=17, reads=23),
    Verb(Sets, "change_and_prune", 32, writes=15, reads=24),
    Verb(Sets, "absent", 26, writes=12, reads=12),
    Verb(Jr2, "change", 18, writes=14, reads=39),
    Verb(Jr2, "new_model_key", 18, writes=6, reads=40),
    Verb(Jr2, "rotation", 22, writes=15, reads=51),
    Verb(Jr2, "status", 6, writes=0, reads=30),
    Verb(Jr2, "teardown", 18, writes=37, reads=17),
    Verb(Jr2, "purge", 18, writes=40, reads=18),
    Verb(Jr2, "teardown_with_the_operator", 8, writes=60, reads=41),
    Verb(Jr2, "first_converge", 22, writes=54, reads=50),
    Verb(Registration, "first_converge", 22, writes=22, reads=9),
    Verb(Registration, "change", 32, writes=17, reads=9),
    Verb(Registration, "teardown", 22, writes=18, reads=13),
    Verb(Registration, "status", 6, writes=0, reads=9),
    Verb(Substrate, "install", 14, writes=86, reads=123),
    Verb(Substrate, "status", 4, writes=0, reads=126),
    Verb(Substrate, "change", 14, writes=13, reads=68),
    Verb(Substrate, "teardown", 14, writes=47, reads=71),
    Verb(Substrate, "key_renewal", 12, writes=8, reads=89),
    Verb(Substrate, "backup", 6, writes=4, reads=9),
    Verb(Substrate, "restore", 10, writes=44, reads=109),
    Verb(Jr2OnNodes, "backup", 5, writes=2, reads=19),
    Verb(Jr2OnNodes, "restore", 5, writes=15, reads=23),
    Verb(Jr2OnNodes, "publish", 4, writes=23, reads=41),
    Verb(SubstrateOnNodes, "install", 1, writes=94, reads=123),
    Verb(SubstrateOnNodes, "status", 3, writes=5, reads=96),
    Verb(SubstrateOnNodes, "upgrade", 4, writes=39, reads=235),
    Verb(SubstrateOnNodes, "rollback", 2, writes=40, reads=100),
    Verb(SubstrateOnNodes, "retirement", 2, writes=4, reads=30),
    Verb(SubstrateOnNodes, "backup", 2, writes=2, reads=15),
    Verb(SubstrateOnNodes, "restore", 2, writes=50, reads=109),
    Verb(SubstrateOnNodes, "teardown", 1, writes=47, reads=71),
    Verb(SubstrateOnNodes, "key_renewal", 1, writes=20, reads=89),
)
