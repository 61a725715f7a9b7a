import io
import socket
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from trainer import resources
from trainer.corpora import download
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_aligned
from trainer.corpora.sources import resolve
from trainer.errors import InputError
from trainer.grammar.artificial import CORPORA

TREE = b"1\tLlueve\t_\tVERB\t_\t_\t0\troot\t_\t_\n"
NAME = "UD_Spanish-Tiny"


def archive(*names, link=None):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(TREE)
            tar.addfile(member, io.BytesIO(TREE))
        if link:
            member = tarfile.TarInfo(link)
            member.type, member.linkname = tarfile.SYMTYPE, "../elsewhere"
            tar.addfile(member)
    return packed.getvalue()


GOOD = archive("top/es_tiny-ud-dev.conllu", "top/LICENSE.txt", "top/old/x.conllu", link="top/link.conllu")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body) + self.server.missing))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


def point_at(port, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "ARCHIVE_URL", f"http://127.0.0.1:{port}/{{name}}/{{release}}")


def cached_files():
    paths = resources.cache_home().rglob("*")
    return sorted(path.name for path in paths if not path.is_dir() and path.suffix != ".lock")


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body, server.missing = [], 200, GOOD, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(server.server_port, monkeypatch)
        yield server
        server.shutdown()


def test_the_recursion_papers_corpora_come_by_name(server, monkeypatch):
    monkeypatch.setattr(download, "RECURSION_URL", f"http://127.0.0.1:{server.server_port}/corpora")
    names = ["random", "zipf", "flat_brackets", "nested_brackets"]
    server.body = archive(*(f"top/artificial_corpora/{name}.txt" for name in names), "top/other/flat.txt")
    sources, corpora = read_aligned("MMM-universals", CORPORA, ReadLog())
    assert [source.stem for source in sources] == names and list(corpora) == list(CORPORA)


def test_a_treebank_is_fetched_once_even_by_two_at_a_time(server, files):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(resolve, [[NAME], [NAME]])
    assert first == second
    assert files.texts(NAME) == ["Llueve"]
    assert server.asked == [f"/{NAME}/r2.16"]
    assert cached_files() == ["LICENSE.txt", "es_tiny-ud-dev.conllu"]


def test_a_named_release_passes_over_the_local_copy(server, files, monkeypatch):
    files.write(f"ud/{NAME}/local.conllu", TREE)
    monkeypatch.setenv("CLOZEPROBE_UD_DIR", "ud")
    assert resolve([f"{NAME}@r2.9"])[0].stem == "es_tiny-ud-dev"
    assert server.asked == [f"/{NAME}/r2.9"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 404}, "no such treebank.*another release: name it as in UD_.*@r2.17"),
        ({"status": 503}, "503"),
        ({"missing": 100}, "could not be downloaded"),
        ({"body": GOOD[:100]}, "damaged"),
        ({"body": GOOD[:-8] + bytes(8)}, "damaged"),
        ({"body": b"<html>Sign in to the network</html>"}, "damaged"),
        ({"body": archive("top/a.conllu", "top/../../b.conllu")}, "unsafe"),
        ({"body": archive("top/README.md")}, "no ..conllu files"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_tried_again(server, fault, message):
    vars(server).update(fault)
    with pytest.raises(InputError, match=message):
        resolve([NAME])
    assert cached_files() == []
    server.status, server.body, server.missing = 200, GOOD, 0
    assert len(resolve([NAME])) == 1


def test_with_no_network_the_error_names_a_local_copy(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(closed.getsockname()[1], monkeypatch)
        with pytest.raises(InputError, match="CLOZEPROBE_UD_DIR"):
            resolve([NAME])


def test_the_learners_corpus_is_fetched_at_its_commit(server, monkeypatch):
    server.body = archive("top/csv/famous.F17.csv", "top/famous/notes.csv", "top/LICENSE")
    monkeypatch.setattr(download, "LEARNERS_URL", f"http://127.0.0.1:{server.server_port}/{{commit}}")
    assert [source.path.name for source in resolve(["COWS-L2H"])] == ["famous.F17.csv"]
    assert server.asked == [f"/{download.LEARNERS_COMMIT}"]
