"""The real `wandb agent` drives train.py from the shipped sweep, against a stand-in for wandb's server."""

import json
import subprocess
import sys
from pathlib import Path

import yaml
from support import ROOT, record
from wandb_server import wandb_server


def test_each_fit_of_an_agents_trial_has_its_own_run_in_the_sweep(model, tmp_path, monkeypatch):
    sweep = yaml.safe_load((ROOT / "configs/sweeps/prodrop.yaml").read_text())
    sweep["program"] = str(ROOT / sweep["program"])
    values = {"lr": 1e-4, "batch_size": 16, "warmup": 0.1, "models": model(), "seeds": [0, 1], "select": "last"}
    assert values.keys() == sweep["parameters"].keys()
    values |= {"data": "sample", "limit": 20, "epochs": 1, "out": "r", "layers": None}
    arguments = {name: {"value": value} for name, value in values.items()}
    trials = [{"type": "run", "run_id": "trial1", "program": sweep["program"], "args": arguments}]

    def heartbeat(variables):
        commands = json.dumps([trials.pop()] if trials else [])
        return {"data": {"agentHeartbeat": {"agent": {"id": "a"}, "commands": commands}}}

    def upsert(variables):
        project = {"id": "p", "name": "accent", "entity": {"id": "e", "name": "ana"}}
        bucket = {"id": variables["name"] or variables["id"], "name": variables["name"], "project": project}
        return {"data": {"upsertBucket": {"bucket": bucket, "inserted": True}}}

    answers = {
        "createAgent": lambda _: {"data": {"createAgent": {"agent": {"id": "a"}}}},
        "agentHeartbeat": heartbeat,
        "sweep": lambda _: {"data": {"project": {"sweep": {"config": yaml.dump(sweep), "runs": {"edges": []}}}}},
        "upsertBucket": upsert,
        "createRunFiles": lambda _: {"data": {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": []}}},
        "createArtifact": lambda _: {"errors": [{"message": "no artifacts here"}]},
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("WANDB_API_KEY", "a" * 40)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    with wandb_server(answers) as (address, requests):
        monkeypatch.setenv("WANDB_BASE_URL", address)
        agent = subprocess.run(["wandb", "agent", "--count", "1", "ana/accent/s1"], capture_output=True, timeout=200)

    assert Path("r/run.json").exists(), agent.stderr.decode()
    assert record("r")["state"] == "finished" and record("r")["settings"]["batch_size"] == 16
    started = [request["variables"] for request in requests if "upsertBucket" in request.get("query", "")]
    runs = {run["name"]: run for run in started if run.get("displayName")}
    assert len(runs) == 2 and "trial1" in runs, agent.stderr.decode()
    assert [(run["sweep"], run["project"]) for run in runs.values()] == [("s1", "accent")] * 2
    assert [json.loads(run["config"])["seed"]["value"] for run in runs.values()] == [0, 1]
