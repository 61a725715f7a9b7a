"""`clozeprobe write --server`, against a mock on loopback that fails in each way."""

import importlib.util
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest
from support import table, write

KEY = "sk-not-for-any-file"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["prompt"] if "prompt" in body else body["messages"][-1]["content"]
        self.server.asked.append((prompt, body, self.headers["Authorization"], time.monotonic()))
        status, text, finish = self.server.answer(prompt, body)
        choice = {"index": 0, "text": text, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
        content = json.dumps({"choices": [choice]} if status == 200 else {"error": {"message": text}}).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.send_header("Retry-After", "0.7" if status == 429 else "0.001")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def run(lines, *flags, out="out.txt", status=0):
            address = f"http://127.0.0.1:{server.server_port}/v1"
            words = ["--data", write("in.txt", *lines), "--models", "m", "--server", address, "--out", out]
            return cli("write", *words, *flags, status=status)

        server.asked = []
        server.run = run
        yield server
        server.shutdown()


def lines_of(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def test_requests_run_side_by_side_and_each_bad_reply_is_marked(server):
    answers = {
        "a": (200, "<think>hm</think>uno\n\ndos\u2028tres", "stop"),
        "b": (200, "cua", "length"),
        "c": (200, None, "stop"),
        "The end.": (200, '"the end"', "stop"),
        "e": (400, "too long", ""),
    }
    together = threading.Barrier(len(answers), timeout=60)
    server.answer = lambda prompt, body: (together.wait(), answers[prompt[3:]])[1]
    said = server.run(answers, "--prompt", "T: {text}", "--system", "Be brief.").out
    assert lines_of("out.txt") == ["uno dos tres", "cua", "", '"the end"', ""]
    marks = pd.read_csv("out.txt.marked.csv").set_index("line")["status"].to_dict()
    assert marks == {2: "cut_off", 3: "empty", 4: "repeats_source", 5: "refused"} and "1 cut off" in said
    _, body, authorization, _ = server.asked[0]
    assert (body["temperature"], body["messages"][0]["content"], authorization) == (0, "Be brief.", f"Bearer {KEY}")


def test_it_waits_when_it_is_told_to_and_renames_the_limit_when_asked(server):
    def answer(prompt, body):
        if "max_tokens" in body:
            return 400, "Use 'max_completion_tokens' instead.", ""
        return (429, "slow down", "") if len(server.asked) == 2 else (200, "sí", "stop")

    server.answer = answer
    server.run(["a"])
    assert lines_of("out.txt") == ["sí"] and server.asked[2][3] - server.asked[1][3] >= 0.7


def test_a_failure_loses_nothing_and_the_key_is_nowhere(server):
    server.answer = lambda prompt, body: (500, f"bad {KEY}", "") if prompt == "c" else (200, f"{prompt}!!x", "stop")
    failed = server.run("abc", "--batch-size", 1, status=1)
    assert "same command goes on" in failed.err and not Path("out.txt").exists()
    assert all(KEY not in text for text in [failed.err, *(path.read_text() for path in Path().iterdir())])

    server.asked.clear()
    server.answer = lambda prompt, body: (200, "later", "stop")
    server.run("abc")
    assert lines_of("out.txt") == ["a!!x", "b!!x", "later"] and len(server.asked) == 1


@pytest.mark.parametrize(("status", "message"), [(401, "OPENAI_API_KEY"), (400, "no such setting")])
def test_a_server_that_refuses_everything_gets_few_requests_and_no_file(server, status, message):
    server.answer = lambda prompt, body: (status, "no such setting", "")
    assert message in server.run(map(str, range(200)), "--batch-size", 2, status=1).err
    assert len(server.asked) < 40 and not Path("out.txt").exists()


@pytest.mark.skipif(not importlib.util.find_spec("es_core_news_md"), reason="needs a Spanish parser")
@pytest.mark.parametrize("out", ["out.txt", "out.csv"])
def test_rates_aligns_the_replies_and_leaves_out_a_copied_line(server, cli, no_figures, out):
    copied = "El gran perro come pan."
    answers = {"a": "Ana compró una casa blanca.", "b": "", copied: copied, "d": "Luis vio un coche rojo."}
    server.answer = lambda prompt, body: (200, answers[prompt], "stop")
    server.run(answers, out=out)
    write("human.txt", *(f"{name} tiene un libro nuevo." for name in ("Eva", "Juan", "Sara", "Pablo")))
    words = ["--config", "rates", "--data", "human.txt", out, "--rates.aligned", "--parser", "es_core_news_md"]
    assert "2 line(s) are empty" in cli("evaluate", *words, "--out", "r").err
    assert table("r/rates.csv").query("construction == 'adjective_noun'")["n"].tolist() == [4, 2]
