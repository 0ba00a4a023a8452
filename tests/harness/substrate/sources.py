"""The source of both versions with images that do not exist, for a cluster that runs no pod."""

from tests.harness.doubles.ateapi import make_repository
from tests.harness.doubles.substrate import IMAGE_NAMES, Build, source_files


def build_without_images(folder):
    versions = {}
    for digit, version in enumerate(("old", "new")):
        commit, tree = make_repository(folder, source_files(version))
        images = {name: f"localhost/{name}@sha256:{str(digit) * 64}" for name in (*IMAGE_NAMES, "postgres")}
        pin = {"substrate_source": str(folder), "substrate_commit": commit, "substrate_tree": tree}
        versions[version] = {**pin, "substrate_images": images}
    return Build(None, **versions)
