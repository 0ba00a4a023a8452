"""A double of the npm package @jr2/orchestrator, and Instance folders that have it installed."""

from .instance import install, make_instance, write_files
from .packages import Package, kit_packages, library

__all__ = ["Package", "install", "kit_packages", "library", "make_instance", "write_files"]
