"""Doubles of Substrate's source and programs, in two versions. See docs/dev/substrate-tests.md.

They follow a description of upstream, were never run beside it, and share no code with the collection.
"""

from .build import IMAGE_NAMES, Build, build
from .source import ARCHIVE, MANIFESTS, MIGRATIONS, RUNSC, SINGLE_FILE_CONFIG, source_files

__all__ = [
    "ARCHIVE",
    "IMAGE_NAMES",
    "MANIFESTS",
    "MIGRATIONS",
    "RUNSC",
    "SINGLE_FILE_CONFIG",
    "Build",
    "build",
    "source_files",
]
