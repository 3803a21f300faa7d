"""The base class of the export formats."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from kvqa_build.engine.workspace import Workspace
from kvqa_build.export.release import Release


class ExportFormat(ABC):
    output_names: ClassVar[tuple[str, ...]]  # every file and directory that `write_files` may create
    is_for_publishing: ClassVar[bool] = False  # public by default, and audited even if it is private
    has_images: ClassVar[bool] = True
    requires_integer_ids: ClassVar[bool] = False  # for the questions

    def get_output_paths(self, output_path: Path) -> dict[str, Path]:
        """Map each of `output_names` to its final path, given the value of `--out`."""
        return {name: output_path / name for name in self.output_names}

    @abstractmethod
    def write_files(self, workspace: Workspace, release: Release, output_directory: Path) -> dict[str, int]:
        """Write the tables of `create_release_tables` into an empty directory. Return the format's own counts."""
