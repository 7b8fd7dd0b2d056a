"""hf:// URLs against an imitation of the Hub, and https with and without certificates."""

import collections
import json
import shutil
import ssl

import pytest
from imitation import Server, isolate, set_variables, write
from support import contents, run

import pcrecords

URL = "hf://datasets/me/photos/train.pcr"
OPTIONS = {"batch_size": 3, "size": 32, "threads": 2, "window": "60kB", "order": "streaming"}


class Hub:
    """Redirects each file to a signed URL on a second server, as the Hub does."""

    def __init__(self, location):
        self.signature, self.token = 1, None
        self.site = Server(self.resolve)
        self.files = Server(lambda request: self.send(request, location))

    def resolve(self, request):
        if self.token and request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"X-Error-Code": "GatedRepo", "X-Error-Message": "It is restricted."}, ""
        if not request.route.startswith("/datasets/me/photos/resolve/main/train.pcr/"):
            return 404, {"X-Error-Code": "RevisionNotFound"}, ""
        return 302, {"Location": f"{self.files.url}/{request.name}?Signature={self.signature}"}, ""

    def send(self, request, location):
        is_valid = request.query["Signature"] == str(self.signature)
        return request.file(location) if is_valid else (403, {}, "The signature has expired.")

    def resolves(self):
        """How often the records were resolved, as a set of counts."""
        names = [request.name for request in self.site.log if request.name.endswith(".rec")]
        return set(collections.Counter(names).values())


@pytest.fixture
def hub(monkeypatch, tmp_path, location):
    isolate(monkeypatch, tmp_path)
    hub = Hub(location)
    with hub.site, hub.files:
        set_variables(monkeypatch, HF_ENDPOINT=f"{hub.site.url}/")
        yield hub


@pytest.mark.filterwarnings("ignore:.*small reads")
@pytest.mark.parametrize("order", ["streaming", "global"])
def test_each_record_is_resolved_once_and_again_when_its_target_expires(hub, location, order):
    options = OPTIONS if order == "streaming" else {"batch_size": 3, "size": 32, "order": order}
    remote, local = pcrecords.Loader(URL, **options), pcrecords.Loader(location, **options)
    for signature in 1, 1, 2:
        hub.signature = signature
        assert contents(remote) == contents(local)
        assert hub.resolves() == {signature}
    assert len(hub.files.log) > 5 * len(hub.site.log) and remote.stats()["retries"] == 0


def test_a_fault_of_the_target_costs_no_resolve(hub, location):
    send = hub.files.reply
    hub.files.reply = lambda r: (503, {}, "") if len(hub.files.log) % 10 == 0 else send(r)
    loader = pcrecords.Loader(URL, **OPTIONS)
    assert contents(loader) == contents(pcrecords.Loader(location, **OPTIONS))
    assert hub.resolves() == {1} and loader.stats()["retries"] > 0


def test_a_target_that_refuses_at_once_is_an_error(hub):
    data = pcrecords.Dataset(URL)
    hub.files.reply = lambda request: (403, {}, f"Bad {request.path}")
    hub.signature = "long-secret"
    with pytest.raises(PermissionError, match="Bad /") as error:
        data.jpeg(0)
    assert hub.resolves() == {1} and "secret" not in str(error.value)


def test_the_token_is_the_one_that_the_hubs_library_would_take(monkeypatch, hub, tmp_path):
    def sent(**options):
        pcrecords.Dataset(URL, storage_options=options)
        return hub.site.log[-1].headers.get("Authorization", "").removeprefix("Bearer ")

    assert sent() == ""
    write(tmp_path / ".cache/huggingface/token", "saved\r\n")
    assert sent() == sent(token=None) == sent(token=True) == "saved"
    for name, file in [("XDG_CACHE_HOME", "huggingface/token"), ("HF_HOME", "token")]:
        write(tmp_path / name / file, name)
        monkeypatch.setenv(name, f"~/{name}")
        assert sent() == name
    set_variables(monkeypatch, HF_TOKEN_PATH=write(tmp_path / "other", "path"), HF_TOKEN="")
    assert sent() == "path"
    for name in "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN":
        monkeypatch.setenv(name, name)
        assert sent() == name
    assert sent(token="option") == "option"
    assert sent(anonymous=True) == sent(token=False) == ""
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    assert sent() == ""


def test_the_token_stays_with_the_hub(monkeypatch, hub):
    hub.token = "hf_secret"
    with pytest.raises(PermissionError, match=r"It is restricted.*HF_TOKEN"):
        pcrecords.Dataset(URL)
    monkeypatch.setenv("HF_TOKEN", hub.token)
    loader = pcrecords.Loader(URL, storage_options={"token": hub.token}, **OPTIONS)
    list(loader)
    pcrecords.Dataset(f"{hub.files.url}?Signature=1")
    assert "secret" not in f"{loader!r} {loader.dataset!r} {json.dumps(loader.state_dict())}"
    assert not any("secret" in seen.text or "referer" in seen.text for seen in hub.files.log)
    with pytest.raises(FileNotFoundError, match=r"photos@v9.*RevisionNotFound"):
        pcrecords.Dataset(URL.replace("photos", "photos@v9"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_https_checks_certificates_and_http_needs_none(monkeypatch, hub, tmp_path, location, data):
    def certificate(name):
        request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        facts = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        files = ["-subj", f"/CN={name}", "-keyout", tmp_path / "key", "-out", tmp_path / name]
        run([*request.split(), *facts.split(), *files])
        return tmp_path / name

    stranger, own = certificate("stranger"), certificate("own")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(own, tmp_path / "key")
    with Server(lambda request: request.file(location), tls) as server:
        set_variables(monkeypatch, SSL_CERT_DIR=tmp_path / "none", SSL_CERT_FILE=tmp_path / "none")
        assert pcrecords.Dataset(URL).jpeg(0) == data.jpeg(0)
        with pytest.raises(ConnectionError, match="install the package ca-certificates"):
            pcrecords.Dataset(server.url)
        set_variables(monkeypatch, SSL_CERT_FILE=stranger)
        with pytest.raises(ConnectionError, match="invalid peer certificate"):
            pcrecords.Dataset(server.url, storage_options={"retries": 0})
        set_variables(monkeypatch, SSL_CERT_FILE=own)
        assert pcrecords.Dataset(server.url).jpeg(0) == data.jpeg(0)
        server.reply = lambda request: (302, {"Location": hub.files.url}, "")
        with pytest.raises(OSError, match="redirected it from https to http"):
            pcrecords.Dataset(server.url)
