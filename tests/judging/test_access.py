"""Only the key and headers that a resource names reach its server, and they reach no other."""

import ssl
import subprocess

import anthropic
import pytest
from support.judge_server import JudgeServer, Raw, error, verdict

from eval_assets.errors import InputError, JudgingError

both_modes = pytest.mark.parametrize("batch", [False, True])


@pytest.fixture
def keyed(small, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "invented-key")
    monkeypatch.setenv("GATEWAY_KEY", "Token invented-gateway")
    small.resource |= {"api_key_env": "OWN_KEY", "headers_env": {"X-Gateway-Key": "GATEWAY_KEY"}}
    return small


@both_modes
def test_nothing_in_the_environment_reaches_a_server_unless_the_resource_names_it(small, server, monkeypatch, batch):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        for vendor in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{vendor}_{name}", "ambient")
            monkeypatch.setenv(
                f"{vendor}_CUSTOM_HEADERS", "X-Own: ambient\nAuthorization: ambient\nUser-Agent: ambient"
            )
    small.settings["batch"] = batch
    small.judge()
    assert len(small.pinned()) == 20
    assert "ambient" not in str(server.visits) and "authorization" not in str(server.visits).lower()


@both_modes
def test_the_named_key_headers_and_query_go_with_every_request(keyed, server, batch):
    keyed.resource |= {"headers": {"X-Team": "evals"}, "query": {"api-version": "2024-10-21"}}
    keyed.settings["batch"] = batch
    keyed.judge()
    wanted = {"Authorization": "Bearer invented-key", "x-gateway-key": "Token invented-gateway", "x-team": "evals"}
    if keyed.resource["protocol"] == "anthropic":
        wanted["anthropic-version"] = anthropic.Anthropic(api_key="any").default_headers["anthropic-version"]
    for _, _, headers in server.visits:
        assert {name: headers.get(name) for name in wanted} == wanted
    assert [request.query for request in server.requests] == [{"api-version": "2024-10-21"}] * 20


def test_a_secret_header_that_the_server_repeats_is_hidden(keyed, server):
    server.answer = lambda request: error(401, "Bad token invented-gateway")
    with pytest.raises(JudgingError, match=r"Bad token \[key\]"):
        keyed.judge()


def test_a_redirect_to_another_server_is_not_followed(keyed, server):
    with JudgeServer() as other:
        server.answer = lambda request: Raw(307, "", {"Location": f"{other.base_url()}/chat/completions"})
        with pytest.raises(JudgingError, match=f"redirects to 127.0.0.1:{other.port}"):
            keyed.judge()
        assert not other.visits


def test_a_redirect_within_the_server_is_followed(keyed, server):
    moved = Raw(308, "", {"Location": f"{server.base_url('anthropic')}/v1/messages?moved=1"})
    if keyed.resource["protocol"] == "openai":
        moved.headers["Location"] = "/v2/chat/completions?moved=1"
    server.answer = lambda request: verdict("pass") if request.query else moved
    keyed.judge()
    assert len(keyed.pinned()) == 20 and server.requests[-1].headers["Authorization"] == "Bearer invented-key"


@pytest.mark.parametrize("small", ["anthropic"], indirect=True)
def test_a_batchs_results_come_through_the_gateway_whatever_address_they_are_given(keyed, server):
    keyed.settings["batch"] = True
    with JudgeServer() as vendor:
        server.results_host = vendor.base_url("anthropic")
        keyed.judge()
        assert not vendor.visits and len(keyed.pinned()) == 20


def test_an_untrusted_certificate_is_named_and_can_be_trusted(small, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=loopback -addext"
    arguments = ["subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *arguments], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with JudgeServer(tls=tls) as secure:
        small.resource["base_url"] = secure.base_url(small.resource["protocol"]).replace("http", "https")
        with pytest.raises(JudgingError, match=r"certificate of 127.0.0.1:\d+ is not trusted.*SSL_CERT_FILE"):
            small.judge()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        small.judge()
    assert len(small.pinned()) == 20


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"headers": {"api-key": "abc"}}, "headers_env"),
        ({"headers": {"Authorization": "Bearer abc"}}, "headers_env"),
        ({"query": {"key": "abc"}}, "headers_env"),
        ({"headers": {"X-Team": "a\r\nX-Other: b"}}, "one line"),
        ({"headers_env": {"api-key": "0123456789abcdef0123456789"}}, "never the key"),
        ({"base_url": "http://127.0.0.1:1/v1?api-version=1"}, "`query: "),
    ],
)
def test_a_resource_file_holds_no_secret(project, keys, message):
    project.resource |= keys
    with pytest.raises(InputError, match=message):
        project.judge()
