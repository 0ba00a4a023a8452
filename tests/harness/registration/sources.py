"""One repository that serves as the source of both doubles."""

from tests.harness.doubles.ateapi import PROTO, PROTO_PATH, make_repository
from tests.harness.doubles.ax import AX_PROTO, AX_PROTO_PATH


def source_variables(folder, proto=PROTO, ax_proto=AX_PROTO):
    commit, tree = make_repository(folder, {PROTO_PATH: proto, AX_PROTO_PATH: ax_proto})
    substrate = {"substrate_source": str(folder), "substrate_commit": commit, "substrate_tree": tree}
    return {**substrate, "registration_ax_source": str(folder), "registration_ax_commit": commit}
