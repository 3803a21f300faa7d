import os
import shutil
import subprocess
import sys

from tests.support.files import REPOSITORY


def test_demo_runs_from_an_installed_wheel(tmp_path):
    ignored_files = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    source_directory = shutil.copytree(REPOSITORY, tmp_path / "source", ignore=ignored_files)
    site_directory = tmp_path / "site"
    install_command = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site_directory]
    subprocess.run([*install_command, source_directory], check=True)
    shutil.rmtree(source_directory)
    installed_names = [path.name for path in site_directory.iterdir() if "dist-info" not in path.name]
    assert sorted(installed_names) == ["bin", "kvqa_build"]
    # -S disables the editable install, so that a file that the wheel lacks causes a failure.
    dependency_directories = [entry for entry in sys.path if entry.endswith("site-packages")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site_directory), *dependency_directories])}
    subprocess.run(
        [sys.executable, "-S", site_directory / "bin/kvqa-build", "demo"], cwd=tmp_path, env=environment, check=True
    )
    assert (tmp_path / "kvqa-demo/splits/test.parquet").exists()
