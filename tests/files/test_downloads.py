"""Downloads and requests, against servers on the loopback address."""

import hashlib
import shutil
import socket
import socketserver
import ssl
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

BODY = b"\0payload"
SUM = hashlib.sha256(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, self.headers, sent))
        status, headers, body = self.server.pages.get(self.path, (200, {"ETag": '"1"'}, BODY))
        self.send_response(304 if self.headers.get("If-None-Match") == '"1"' else status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(pages=None, context=None):
        server = HTTPServer(("127.0.0.1", 0), Handler)
        server.socket = context.wrap_socket(server.socket, server_side=True) if context else server.socket
        server.pages, server.seen = pages or {}, []
        server.url = f"http{'s' if context else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_a_download_that_breaks_off_is_refused(box, serve):
    server = serve({"/f": (200, {"Content-Length": 100}, b"part")})
    outcome = box.state("file.managed", name=box.path("f"), source=f"{server.url}/f", skip_verify=True)
    assert ("96 bytes early" in outcome["comment"], box.snapshot()) == (True, {})


def test_a_checksum_url_that_is_the_binary_says_so(box, serve):
    url = f"{serve().url}/f"
    assert "binary file" in box.state("file.managed", name=box.path("f"), source=url, source_hash=url)["comment"]


def test_credentials_are_never_shown_or_sent_elsewhere(box, serve):
    elsewhere = serve({"/f": (404, {}, b"")})
    server = serve({"/f": (302, {"Location": f"{elsewhere.url}/f"}, b"")})
    url = server.url.replace("//", "//kim:p%40ssword@") + "/f"
    outcome = box.state("file.managed", name=box.path("f"), source=url, source_hash=SUM)
    assert ("404" in outcome["comment"], "ssword" in str(outcome)) == (True, False)
    assert [each.seen[0][1]["Authorization"] for each in (server, elsewhere)] == ["Basic a2ltOnBAc3N3b3Jk", None]


def test_the_configured_proxy_is_used_unless_excepted(box, serve, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("NO_PROXY", "")
    proxy, server = serve(), serve()
    box.options.update(proxy_host="127.0.0.1", proxy_port=proxy.server_port, proxy_username="u", proxy_password="p")
    box.converges("file.managed", name=box.path("f"), source=f"{server.url}/a b", source_hash=SUM)
    assert [(path, headers["Proxy-Authorization"]) for path, headers, _ in proxy.seen] == [
        (f"{server.url}/a%20b", "Basic dTpw")
    ]
    box.options["no_proxy"] = ["127.0.0.1"]
    box.converges("file.managed", name=box.path("g"), source=f"{server.url}/g", source_hash=SUM)
    assert (len(proxy.seen), len(server.seen)) == (1, 1)


class Ftp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        with socket.create_server(("127.0.0.1", 0)) as data:
            high, low = divmod(data.getsockname()[1], 256)
            answers = {b"USER": "230 in", b"PWD": '257 "/"', b"PASV": f"227 (127,0,0,1,{high},{low})"}
            for line in self.rfile:
                if line in (b"RETR f\r\n", b"RETR aborted\r\n", b"RETR short\r\n"):
                    self.wfile.write(b"150 sending\r\n")
                    with data.accept()[0] as channel:
                        channel.sendall(BODY)
                special = {b"RETR absent": "550 absent", b"RETR aborted": "426 aborted", b"SIZE short": "213 99"}
                answer = special.get(line.strip()) or answers.get(line.split()[0], "226 done")
                self.wfile.write(f"{answer}\r\n".encode())


@pytest.fixture
def ftp():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Ftp) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"ftp://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_a_list_goes_on_to_the_first_source_that_exists(box, serve, ftp):
    sources = ["salt://absent", f"{serve({'/f': (404, {}, b'')}).url}/f", f"{ftp}/absent", {f"{ftp}/f": SUM}]
    box.converges("file.managed", name=box.path("f"), source=sources, source_hash="a" * 64)
    assert box.read("f") == BODY.decode()


@pytest.mark.parametrize("state", ["file.managed", "archive.extracted"])
@pytest.mark.parametrize("path", ["503", "403", "204", "206", "cut", "chunked", "aborted", "short"])
def test_a_failure_is_not_absence(box, serve, ftp, state, path):
    pages = {f"/{status}": (status, {}, b"") for status in (503, 403, 204, 206)}
    pages["/cut"] = (200, {"Content-Length": 100}, b"part")
    pages["/chunked"] = (200, {"Transfer-Encoding": "chunked"}, b"4\r\npart\r\n")
    box.tree("stock", "stock")
    sources = [f"{serve(pages).url if f'/{path}' in pages else ftp}/{path}", "salt://stock"]
    more = {"archive_format": "tar"} if state == "archive.extracted" else {}
    outcome = box.state(state, name=box.path("f"), source=sources, skip_verify=True, **more)
    assert ("cannot fetch" in outcome["comment"], box.snapshot()) == (True, {})


def test_a_mirror_with_the_same_checksum_stands_in(box, serve):
    url = serve({"/down": (503, {}, b"")}).url
    box.converges("file.managed", name=box.path("f"), source=[f"{url}/down", f"{url}/f"], source_hash=SUM)


def test_a_missing_checksum_file_is_not_a_missing_source(box, serve):
    url = serve({"/SUMS": (404, {}, b"")}).url
    box.tree("stock", "stock")
    outcome = box.state("file.managed", name=box.path("f"), source=[{f"{url}/f": f"{url}/SUMS"}, "salt://stock"])
    assert (outcome["result"], box.snapshot()) == (False, {})


def test_the_checksum_of_another_file_does_not_vouch_for_the_old_contents(box, serve):
    sums = box.tree("SUMS", f"{SUM}  app-1\n{'a' * 64}  app-2\n")
    outcome = box.state("file.managed", name=box.write("f", BODY), source=f"{serve().url}/app-3", source_hash=sums)
    assert "no checksum for app-3" in outcome["comment"]


def test_a_local_source_is_checked_too(box):
    for number, source in enumerate(["salt://f", box.tree("f", BODY)]):
        arguments = {"name": box.path(str(number)), "source": source}
        assert "source_hash expects" in box.state("file.managed", source_hash="a" * 64, **arguments)["comment"]
        box.converges("file.managed", source_hash=SUM, **arguments)


@pytest.mark.skipif(not shutil.which("gpg"), reason="needs gpg")
def test_a_download_with_a_bad_signature_leaves_the_cache(box, serve):
    arguments = {"signature": box.tree("f.sig", "forged"), "gnupghome": str(box.work)}
    assert "no valid signature" in box.state("file.cached", name=f"{serve().url}/f", **arguments)["comment"]
    assert not list(box.folder.glob("home/cache/downloads-1/*/f"))


def test_an_etag_spares_the_download(box, serve):
    server = serve()
    box.converges("file.managed", name=box.path("f"), source=f"{server.url}/f", use_etag=True)
    assert [headers["If-None-Match"] for _, headers, _ in server.seen] == [None, '"1"', '"1"']


def test_cached_and_not_cached(box, serve):
    url = f"{serve().url}/f"
    assert box.converges("file.cached", name=url, source_hash=SUM)["changes"] == {"hash": {"old": None, "new": SUM}}
    box.converges("file.not_cached", name=url)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_is_verified(box, serve):
    key, certificate, authority = (box.folder / name for name in ("key.pem", "certificate.pem", "authority.pem"))
    # As private authorities are often made: with no keyUsage, which Python 3.13 asks for by default.
    signed = f"-CA {authority} -CAkey {authority}.key"
    for words in (
        f"-subj /CN=authority -keyout {authority}.key -out {authority}",
        f"-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {certificate} {signed}",
    ):
        subprocess.run(f"openssl req -x509 -newkey ed25519 -nodes {words}".split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    arguments = {"source": f"{serve(context=context).url}/f", "skip_verify": True}
    assert "CERTIFICATE_VERIFY_FAILED" in box.state("file.managed", name=box.path("f"), **arguments)["comment"]
    box.converges("file.managed", name=box.path("f"), verify_ssl=False, **arguments)
    box.options["ca_bundle"] = str(authority)
    box.converges("file.managed", name=box.path("g"), **arguments)

    plain = serve()
    arguments["source"] = serve({"/f": (302, {"Location": f"{plain.url}/f"}, b"")}, context).url + "/f"
    assert ("redirects" in box.state("file.managed", name=box.path("h"), **arguments)["comment"], plain.seen) == (
        True,
        [],
    )


@pytest.mark.skipif(not shutil.which("gpg"), reason="needs gpg")
def test_only_signed_checksums_count(box, serve, tmp_path_factory):
    home = str(tmp_path_factory.mktemp("gpg"))

    def gpg(*words, text=""):
        argv = ["gpg", "--homedir", home, "--batch", "--passphrase=", "--pinentry-mode=loopback", *words]
        return subprocess.run(argv, input=text, text=True, check=True, capture_output=True).stdout

    try:
        gpg("--quick-generate-key", "release@example.com", "ed25519")
        good, other = (gpg("--clearsign", text=line) for line in (f"{SUM}  f\n", f"{'a' * 64}  g\n"))
    finally:
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"])
    arguments = {"name": box.path("f"), "source": f"{serve().url}/f", "source_hash_sig": True, "gnupghome": home}
    for text in (f"{SUM}  f\n", f"{SUM}  f\n{other}", good.replace("  f", "  f ")[:-90]):
        assert box.state("file.managed", source_hash=box.tree("SUMS", text), **arguments)["result"] is False
    arguments["source_hash"] = box.tree("SUMS", good)
    assert "not signed by" in box.state("file.managed", signed_by_any=["AB" * 20], **arguments)["comment"]
    box.converges("file.managed", **arguments)


def test_http_query(box, serve):
    server = serve({"/api?a=1": (200, {"Content-Type": "application/json"}, b'{"ok": true}'), "/down": (503, {}, b"")})
    found = box.call("http.query", f"{server.url}/api", method="POST", params={"a": 1}, data={"b": "x y"}, decode=True)
    assert (found["dict"], server.seen[0][2]) == ({"ok": True}, b"b=x+y")
    assert box.call("http.query", f"{server.url}/down")["status"] == 503


def test_a_failed_query_fails_a_state_but_not_a_guard_that_looks_at_it(box, serve):
    url = serve({"/": (503, {}, b"")}).url
    assert box.state("module.run", name="ask", **{"http.query": [url]})["result"] is False
    assert box.state("module.run", name="ask", **{"http.query": [url, {"raise_error": False}]})["result"] is True
    is_down = {"fun": "http.query", "args": [url], "get_return": "error"}
    assert box.state("test.succeed_with_changes", name="mend", onlyif=[is_down])["changes"]


@pytest.mark.parametrize("state", ["file.managed", "file.append", "file.cached", "archive.extracted"])
def test_a_checksum_that_skip_verify_overrides_is_reported(box, serve, capsys, state):
    with tarfile.open(box.path("f.tar"), "w") as archive:
        archive.add(box.write("app/text", "text"), "app/text")
    body = Path(archive.name).read_bytes() if state == "archive.extracted" else b"text\n"
    url = serve({"/f.tar": (200, {}, body)}).url + "/f.tar"
    place = {"name": url} if state == "file.cached" else {"name": box.path("f"), "source": url}
    assert box.state(state, **place, skip_verify=True)["result"] is True
    assert capsys.readouterr().err == ""
    outcome = box.state(state, **place, skip_verify=True, source_hash="a" * 64)
    assert outcome["result"] is True, outcome
    assert capsys.readouterr().err == f"warning: the source_hash of {url} is ignored, since skip_verify is set\n"


def test_the_http_state_checks_the_answer(box, serve):
    server = serve({"/down": (503, {}, b"")})
    assert (box.state("http.query", name=server.url, status=200, test=True)["result"], server.seen) == (None, [])
    assert box.state("http.query", name=server.url, status=[200, 201], match="payload")["result"] is True
    assert box.state("http.query", name=server.url, match="other")["result"] is False
    outcome = box.state("http.wait_for_successful_query", name=f"{server.url}/down", status=200, wait_for=0)
    assert "503" in outcome["comment"]
