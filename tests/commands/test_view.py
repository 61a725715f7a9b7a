"""`clozeprobe view`, with wandb's real client against a stand-in for its server."""

import json
from contextlib import ExitStack

import pytest
import wandb
from wandb.sdk.lib import wbauth
from wandb_server import wandb_server

SAVED = {"data": {"upsertView": {"view": {"id": "7", "name": "nw-abc-v", "updatedAt": "2026-01-01T00:00:00"}}}}


def project_with(*summaries):
    nodes = [
        {"id": f"r{n}", "name": f"r{n}", "state": "finished", "config": "{}", "summaryMetrics": json.dumps(summary)}
        for n, summary in enumerate(summaries)
    ]
    runs = {"edges": [{"node": node, "cursor": "c"} for node in nodes], "pageInfo": {"hasNextPage": False}}
    return {"data": {"project": {"runCount": len(nodes), "readOnly": False, "runs": runs}}}


@pytest.fixture
def serve(monkeypatch, tmp_path):
    def start(runs, saved=SAVED):
        address, requests = stack.enter_context(wandb_server({"runs": lambda _: runs, "upsertView": lambda _: saved}))
        monkeypatch.setenv("WANDB_BASE_URL", address)
        wandb.teardown()
        return address, requests

    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("WANDB_API_KEY", "a" * 40)
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    with ExitStack() as stack:
        yield start
        wandb.teardown()
        wbauth.unauthenticate_session()


def views(requests):
    return [request["variables"] for request in requests if "upsertView" in request.get("query", "")]


def test_the_view_has_a_panel_for_each_result_and_none_that_is_empty(cli, serve):
    fit = {"train/loss": 0.1, "val/loss": 0.2, "test/mcc": 0.5, "examples": {"_type": "table-file"}}
    address, requests = serve(project_with(fit, {"itct/mean": 0.5, "itct/n": 20}))
    assert cli("view", "--project", "accent").out.strip() == f"{address}/ana/accent?nw=abc"

    [view] = views(requests)
    assert (view["entityName"], view["projectName"], view["displayName"]) == ("ana", "accent", "clozeprobe")
    sections = json.loads(view["spec"])["section"]["panelBankConfig"]["sections"]
    results, curves, examples = ([panel["config"] for panel in section["panels"]] for section in sections)
    assert [panel["metrics"] for panel in results] == [["itct/mean"], ["test/mcc"]]
    assert [panel["metrics"] for panel in curves] == [["train/loss"], ["val/loss"]]
    assert all(panel["groupBy"].startswith("model") and panel["xAxis"] == "trainer/global_step" for panel in curves)
    assert '"examples"' in json.dumps(examples)


@pytest.mark.parametrize(
    ("runs", "saved", "cause"),
    [
        (project_with(), SAVED, "no results to show"),
        ({"data": {"project": None}}, SAVED, "did not save"),
        (project_with({"test/mcc": 1}), {"errors": [{"message": "permission denied"}]}, "permission denied"),
    ],
)
def test_a_refusal_is_told_in_a_line(cli, serve, runs, saved, cause):
    serve(runs, saved)
    assert cause in cli("view", status=2).err


@pytest.mark.parametrize(("mode", "cure"), [("offline", "wandb online"), (None, "wandb login")])
def test_nothing_is_sent_offline_or_logged_out(cli, serve, monkeypatch, mode, cure):
    monkeypatch.setenv("WANDB_MODE", mode) if mode else monkeypatch.delenv("WANDB_API_KEY")
    _, requests = serve(project_with({"test/mcc": 1}))
    assert cure in cli("view", status=2).err and not requests
