"""The wheel, and what the project declares."""

import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata

from support import ROOT, record

import trainer


def test_the_wheel_runs_its_presets_away_from_the_checkout(model, tmp_path):
    def run(*command, **options):
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=tmp_path, **options)
        assert done.returncode == 0, done.stderr
        return done

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0] for name in names} == {"trainer", f"clozeprobe-{trainer.__version__}.dist-info"}
    assert "trainer/py.typed" in names and any(name.endswith("LICENSE") for name in names)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", wheel)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = run(sys.executable, "-c", "from trainer import resources; print(resources.SAMPLE)", env=environment)
    assert where.stdout.startswith(str(tmp_path))
    for command in ("evaluate", "train"):
        done = run(
            "site/bin/clozeprobe", command, "--models", model(), "--limit", 20, "--out", command, env=environment
        )
        assert record(tmp_path / command)["state"] == "finished"
        ours = r"Checking|Scoring|Examples|Training|Rating|Running|  epoch|note:|.* so far\)"
        assert all(re.match(ours, line) for line in done.stderr.splitlines()), done.stderr


def test_every_imported_package_is_declared_and_pinned():
    def normal(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (name for extra, names in project["optional-dependencies"].items() if extra != "dev" for name in names)
    declared = set(map(normal, [*project["dependencies"], *extras]))
    imported = set()
    for path in (ROOT / "trainer").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {name.partition(".")[0] for name in [getattr(node, "module", None) or node.names[0].name]}
    owners = metadata.packages_distributions()
    for module in imported - sys.stdlib_module_names - {"trainer"}:
        assert declared & set(map(normal, owners[module])), module
    assert declared <= {normal(line) for line in (ROOT / "constraints.txt").read_text().splitlines() if line[0] != "#"}
