"""Fetching models from a stand-in for the Hub, and the devices that they go to."""

import errno
import hashlib
import json
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import pytest
import sentencepiece
import tiny
import torch
import transformers as hf
from huggingface_hub import HfApi, constants, file_download
from support import write

from trainer import ClozeprobeError, Scorer
from trainer.corpora.items import Item
from trainer.errors import ModelUnavailable, StorageError
from trainer.models import loading
from trainer.models.loading import load_language_model
from trainer.models.opening import as_classifier
from trainer.runtime import devices
from trainer.runtime.lightning import make_trainer
from trainer.scoring.engine import Engine

COMMITS = {"main": "a" * 40, "step1": "b" * 40, "tuned": "c" * 40}
REFUSALS = {"gated": (403, "GatedRepo"), "typo": (404, "RepoNotFound"), "blocked": (403, "")}


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    """org/tiny has two revisions, of which the older has only pickled weights."""
    folders = {COMMITS["main"]: Path(model("bert")), COMMITS["step1"]: Path(model("beto"))}
    folders[COMMITS["tuned"]] = tmp_path / "adapter"

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            words = self.path.partition("?")[0].removeprefix("/api/models").split("/", 5)
            _, _, repository, action, revision, file = [*words, "", "", ""][:6]
            commit = COMMITS.get(revision, revision or COMMITS["main"])
            status, code, body = 200, "", b""
            if repository in REFUSALS:
                status, code = REFUSALS[repository]
            elif commit not in folders:
                status, code = 404, "RevisionNotFound"
            elif action != "resolve":
                body = json.dumps([] if action == "tree" else {"id": "org/tiny", "sha": commit}).encode()
            elif (folders[commit] / file).is_file():
                body = (folders[commit] / file).read_bytes()[: 99 if repository == "cut" and "safe" in file else None]
            else:
                status, code = 404, "EntryNotFound"
            self.send_response(status)
            headers = {"X-Error-Code": code, "X-Repo-Commit": commit, "ETag": hashlib.sha1(body).hexdigest()}
            for key, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(key, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_GET = do_HEAD = answer

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", HfApi(address))
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield
        server.shutdown()


def test_an_adapter_on_the_hub_finds_its_base_there(hub, model, tmp_path, monkeypatch):
    tiny.adapter(model("bert"), tmp_path / "adapter")
    expected = Scorer(tmp_path / "adapter").score("la casa", "pll")["pll"][0]
    config = tmp_path / "adapter/adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"base_model_name_or_path": "org/tiny"}))
    opened = loading.open_language_model("org/tiny@tuned")
    assert (opened.revision, opened.base) == (COMMITS["tuned"], f"org/tiny@{COMMITS['main']}")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Scorer("org/tiny@tuned").score("la casa", "pll")["pll"][0] == expected


def test_revisions_are_separate_models_and_need_no_network_once_fetched(hub, model, tmp_path, monkeypatch):
    def score(name):
        return Scorer(name, cache=tmp_path).score("la casa", "pll")["pll"][0]

    assert loading.open_language_model("org/tiny").revision == COMMITS["main"]
    assert loading.open_language_model("org/tiny@step1").revision == COMMITS["step1"]
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert score("org/tiny") == score(model("bert")) != score("org/tiny@step1")
    assert score("noisy:0.2:org/tiny@step1") == score(f"noisy:0.2:{model('beto')}")
    with pytest.raises(ModelUnavailable, match="Check the network"):
        loading.open_language_model("org/other")


@pytest.mark.parametrize(
    ("name", "kind", "cure"),
    [
        ("org/blocked", ModelUnavailable, "cannot be reached or refuses"),
        ("org/gated", ClozeprobeError, "is gated. Accept its terms"),
        ("org/typo", ClozeprobeError, "Check its spelling"),
        ("not a name", ClozeprobeError, "Check its spelling"),
        ("org/tiny@step9", ClozeprobeError, "has no revision 'step9'"),
        ("org/cut", ClozeprobeError, "cannot load its weights.*hf cache rm model/org/cut"),
        ("org/full", StorageError, "The disk is full"),
    ],
)
def test_each_failure_has_its_own_cure_and_only_one_may_be_skipped(hub, monkeypatch, name, kind, cure):
    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    if name == "org/full":
        monkeypatch.setattr(file_download, "http_get", full)
    with pytest.raises(ClozeprobeError, match=cure) as caught:
        loading.open_language_model(name)
    assert caught.type is kind


def test_a_missing_head_is_found_in_shards_without_reading_a_weight(model, tmp_path):
    shutil.copytree(model(), tmp_path / "m@1", ignore=shutil.ignore_patterns("*.safetensors"))
    hf.AutoModel.from_pretrained(model()).save_pretrained(tmp_path / "m@1", max_shard_size="20KB")
    with pytest.raises(ClozeprobeError, match="no trained language-model head"):
        loading.open_language_model(str(tmp_path / "m@1"))
    assert as_classifier(str(tmp_path / "m@1"), None).model.max_length == tiny.LIMIT


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "code.Config"}}, "give --trust-remote-code"),
        ({"model_type": "future"}, "Upgrade transformers"),
        ({"intermediate_size": 48}, "in the shape that config.json gives"),
    ],
)
def test_a_configuration_that_cannot_be_followed_says_why(model, tmp_path, change, cause):
    config = shutil.copytree(model(), tmp_path / "m") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ClozeprobeError, match=cause):
        loading.open_language_model(str(config.parent))


def test_a_tokenizer_with_no_offsets_has_scores_and_tokens_but_no_words(model, tmp_path):
    engine = Engine(load_language_model(model()), pytest.fail)
    items, definitions = [Item("a", "la casa.", context="Sí")], ["pll"]
    fast = engine.score(items, definitions, Mock())
    slow = hf.BertTokenizerLegacy(write(tmp_path / "vocab.txt", *tiny.word_pieces()), do_lower_case=False)
    engine.model = replace(engine.model, tokenizer=slow)
    scored = engine.score(items, definitions, Mock())
    assert scored.scores().equals(fast.scores()) and scored.words().empty and not scored.diagnose()
    assert scored.token_table()[["start", "end", "word"]].isna().all(axis=None) and len(scored.token_table()) == 3


def test_a_tokenizer_that_is_only_a_sentencepiece_model_loads(tmp_path):
    tiny.save("xlm-roberta", tmp_path)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    with (tmp_path / "sentencepiece.bpe.model").open("wb") as file:
        options = {"vocab_size": 40, "hard_vocab_limit": False, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(tiny.WORDS), model_writer=file, **options)
    tokens = sentencepiece.SentencePieceProcessor(str(tmp_path / "sentencepiece.bpe.model")).encode("la casa de ayer")
    row = Scorer(tmp_path).score("la casa de ayer", "pll_word_l2r").iloc[0]
    assert (row["status"], row["n_tokens"], row["n_unknown"]) == ("ok", len(tokens), 0)


def test_the_device_is_described_and_a_gpu_that_torch_cannot_use_is_named(monkeypatch):
    line = devices.describe(make_trainer({"accelerator": "cpu", "precision": "bf16-true"}))
    assert line.startswith("Running on the CPU") and line.endswith("in bfloat16.")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for card, build, words in (("", None, ""), ("A10", None, "built without CUDA"), ("A10", "13.0", "NVIDIA's driver")):
        monkeypatch.setattr(devices, "_nvidia_card", lambda card=card: card)
        monkeypatch.setattr(torch.version, "cuda", build)
        assert words in devices.unusable_gpu() and bool(devices.unusable_gpu()) == bool(card)
