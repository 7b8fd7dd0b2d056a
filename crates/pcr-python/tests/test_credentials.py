"""Which credentials and settings reach S3, Azure and Google, from imitations on loopback."""

import base64
import datetime
import hashlib
import json
import re
import time

import pytest
from imitation import Server, isolate, set_variables, write

import pcrecords

URL = "s3://bucket/set.pcr"
ROLE = "arn:aws:iam::123456789012:role/reader"
ENVIRONMENT_KEYS = {
    "AWS_ACCESS_KEY_ID": "variable",
    "AWS_SECRET_ACCESS_KEY": "secret",
    "AWS_SESSION_TOKEN": "token-of-variable",
}
CREDENTIALS = """\ufeff[default]\r
aws_access_key_id = default\r
aws_secret_access_key = secret\r
\r
[work] # as people indent it
    AWS_ACCESS_KEY_ID=work
    # a comment
    AWS_SECRET_ACCESS_KEY=secret
    aws_session_token=token-of-work==
"""
CONFIG = f"""
[profile default]
region = eu-north-1
[profile work]
region = ap-south-1
s3 =
    max_concurrent_requests = 20
[profile process]
credential_process = sh -c 'cat "$HOME/process output"'
[profile role]
role_arn = {ROLE}
source_profile = process
[profile role-of-variables]
role_arn = {ROLE}
credential_source = Environment
[profile web]
role_arn = {ROLE}
web_identity_token_file = HOME_FOLDER/identity
[profile sso]
sso_session = company
sso_account_id = 123456789012
sso_role_name = Reader
[sso-session company]
sso_region = us-west-2
sso_start_url = https://company.invalid/start
[profile failing]
credential_process = sh -c 'echo the vault is sealed >&2; exit 3'
[profile mfa]
role_arn = {ROLE}
source_profile = work
mfa_serial = device
[profile loop]
role_arn = {ROLE}
source_profile = loop
"""


def in_seconds(seconds):
    moment = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)
    return moment.isoformat()


def keys(id, seconds=3600):
    fields = {"AccessKeyId": id, "SecretAccessKey": "secret", "Expiration": in_seconds(seconds)}
    return {"Version": 1, "Code": "Success", "SessionToken": "token", "Token": "token"} | fields


def signer(request):
    """The key id and the region in a request's signature."""
    found = re.search(r"Credential=(.+?)/\d+/(.+?)/", request.headers.get("Authorization", ""))
    return found and found.groups()


def services(request):
    """STS, SSO, and the metadata of a container and a machine. Each key id tells its origin."""
    if request.route == "/":
        action = re.search(r"Action=(\w+)", request.path + request.body)[1]
        id = f"assumed_by_{signer(request)[0]}" if action == "AssumeRole" else "web"
        fields = "".join(f"<{name}>{value}</{name}>" for name, value in keys(id).items())
        result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
        return 200, {}, f"<{action}Response>{result}</{action}Response>"
    if request.route == "/token":
        assert json.loads(request.body)["refreshToken"] == "refresh"
        return 200, {}, json.dumps({"accessToken": "refreshed", "expiresIn": 3600})
    if request.route == "/federation/credentials":
        id = f"sso-{request.headers['x-amz-sso_bearer_token']}"
        role = {"accessKeyId": id, "secretAccessKey": "secret", "sessionToken": "token"}
        return 200, {}, json.dumps({"roleCredentials": role | {"expiration": 4 * 10**12}})
    if request.name in ("token", ""):
        return 200, {}, "machine"
    return 200, {}, json.dumps(keys(request.name))


@pytest.fixture
def home(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    return tmp_path


@pytest.fixture
def store(location, home):
    with Server(lambda request: request.file(location)) as server:
        yield server


@pytest.fixture
def aws(monkeypatch, home, store):
    """A home with profiles of every kind. It gives the server of their credentials."""
    write(home / ".aws/credentials", CREDENTIALS)
    write(home / ".aws/config", CONFIG.replace("HOME_FOLDER", str(home)))
    write(home / "process output", json.dumps(keys("process")))
    write(home / "identity", "header.claims.signature")
    log_in(home, 3600)
    with Server(services) as server:
        set_variables(monkeypatch, AWS_ENDPOINT_URL=server.url, AWS_ENDPOINT_URL_S3=store.url)
        set_variables(monkeypatch, AWS_EC2_METADATA_SERVICE_ENDPOINT=server.url)
        yield server


def log_in(home, seconds, **more):
    cache = home / f".aws/sso/cache/{hashlib.sha1(b'company').hexdigest()}.json"
    token = {"accessToken": "cached", "expiresAt": in_seconds(seconds)}
    write(cache, json.dumps(token | more, indent=2))


def opened(store, url=URL, **options):
    """The request with which a dataset is opened."""
    pcrecords.Dataset(url, storage_options=options)
    return store.log[-1]


CHOICES = [
    ({}, None, "default", "eu-north-1"),
    ({"AWS_PROFILE": "work"}, None, "work", "ap-south-1"),
    ({"AWS_PROFILE": "work", "AWS_DEFAULT_REGION": "eu-west-1"}, None, "work", "eu-west-1"),
    ({"AWS_PROFILE": "work", **ENVIRONMENT_KEYS}, None, "variable", "ap-south-1"),
    ({"AWS_PROFILE": "sso", **ENVIRONMENT_KEYS}, "work", "work", "ap-south-1"),
    ({}, "process", "process", "us-east-1"),
    ({}, "role", "assumed_by_process", "us-east-1"),
    (ENVIRONMENT_KEYS, "role-of-variables", "assumed_by_variable", "us-east-1"),
    ({}, "web", "web", "us-east-1"),
    ({}, "sso", "sso-cached", "us-east-1"),
]


@pytest.mark.parametrize(("variables", "profile", "id", "region"), CHOICES)
def test_credentials_are_chosen_as_by_the_aws_cli(
    monkeypatch, aws, store, variables, profile, id, region
):
    set_variables(monkeypatch, **variables)
    request = opened(store, profile=profile)
    assert signer(request) == (id, region)
    assert ("token-of-variable" in request.text) == (id == "variable")


def test_a_web_identity_a_container_and_the_machine_give_roles(monkeypatch, aws, store, home):
    (home / ".aws/credentials").unlink()
    assert signer(opened(store))[0] == "machine"
    set_variables(monkeypatch, AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{aws.url}/container")
    assert signer(opened(store))[0] == "container"
    set_variables(monkeypatch, AWS_ROLE_ARN=ROLE, AWS_WEB_IDENTITY_TOKEN_FILE=home / "identity")
    assert signer(opened(store))[0] == "web"
    assert "WebIdentityToken=header.claims.signature&" in aws.log[-1].text


def test_an_sso_token_is_refreshed_or_else_the_error_says_to_log_in(aws, store, home):
    log_in(home, -60)
    with pytest.raises(PermissionError, match="aws sso login --profile sso"):
        opened(store, profile="sso")
    client = {"clientId": "a", "clientSecret": "b", "registrationExpiresAt": in_seconds(3600)}
    log_in(home, -60, refreshToken="refresh", **client)
    assert signer(opened(store, profile="sso"))[0] == "sso-refreshed"


def test_credentials_are_renewed_before_they_expire_and_not_for_every_request(aws, store, home):
    write(home / "process output", json.dumps(keys("short", seconds=1)))
    data = pcrecords.Dataset(URL, storage_options={"profile": "process"})
    write(home / "process output", json.dumps(keys("long")))
    time.sleep(0.6)
    data.jpeg(0)
    write(home / "process output", json.dumps(keys("never read")))
    data.jpeg(1)
    assert [signer(request)[0] for request in store.log] == ["short"] + ["long"] * len(
        store.log[1:]
    )


def test_keys_that_the_server_finds_expired_are_read_again(aws, store, home, location):
    data = pcrecords.Dataset(URL)
    expired = 400, {}, "<Error><Code>ExpiredToken</Code><Message>Too old.</Message></Error>"
    store.reply = lambda request: (
        request.file(location) if "=fresh/" in str(request.headers) else expired
    )
    with pytest.raises(PermissionError, match="ExpiredToken: Too old"):
        data.jpeg(0)
    write(home / ".aws/credentials", CREDENTIALS.replace("= default", "= fresh"))
    assert data.jpeg(0) == pcrecords.Dataset(location).jpeg(0)


def test_a_failing_server_of_credentials_is_waited_for(aws, store):
    error = "<Error><Code>Throttling</Code><Message>Rate exceeded</Message></Error>"
    failures = [(503, {}, ""), (400, {}, f"<ErrorResponse>{error}</ErrorResponse>")]
    aws.reply = lambda request: failures.pop() if failures else services(request)
    assert signer(opened(store, profile="web"))[0] == "web" and not failures


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ("wrok", r'no profile "wrok" in .*\.aws/config'),
        ("failing", "status 3: the vault is sealed"),
        ("mfa", "aws configure export-credentials --profile mfa"),
        ("loop", "no source_profile or credential_source with credentials"),
    ],
)
def test_a_profile_that_fails_is_an_error_and_no_other_identity_is_tried(
    aws, store, profile, words
):
    with pytest.raises(PermissionError, match=words):
        opened(store, profile=profile)
    assert not aws.log and not store.log


def test_without_any_credentials_the_error_says_what_to_do(store):
    with pytest.raises(PermissionError, match="anonymous=true"):
        opened(store, endpoint=store.url)


@pytest.mark.parametrize(
    "settings",
    ["endpoint_url = {}", "services = own\n[services own]\ns3 =\n  endpoint_url = {}"],
)
def test_a_profile_names_an_endpoint(store, home, settings):
    write(home / ".aws/config", "[default]\n" + settings.format(store.url))
    assert not signer(opened(store, anonymous=True))


def test_options_beat_every_variable(monkeypatch, aws, store):
    set_variables(monkeypatch, **ENVIRONMENT_KEYS, AWS_ENDPOINT_URL_S3=aws.url, AWS_PROFILE="none")
    set_variables(monkeypatch, AWS_REGION="eu-west-1", AWS_SKIP_SIGNATURE="true")
    own = {"endpoint": store.url, "access_key_id": "option", "secret_access_key": "secret"}
    for region in "region", "default_region":
        request = opened(store, **own, **{region: "sa-east-1"})
        assert signer(request) == ("option", "sa-east-1") and "token" not in request.text
    assert not aws.log


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_anonymous_reads_no_credentials(monkeypatch, aws, store, home, scheme):
    broken = write(home / ".config/gcloud/application_default_credentials.json", "{")
    set_variables(monkeypatch, AWS_ACCESS_KEY_ID="half", AWS_PROFILE="failing")
    set_variables(monkeypatch, GOOGLE_SERVICE_ACCOUNT=broken, AZURE_STORAGE_ACCOUNT="account")
    set_variables(monkeypatch, AZURE_STORAGE_KEY="no base 64", AZURE_STORAGE_SAS_TOKEN="sig=x")
    store.reply = lambda request: (403, {}, "only this far")
    with pytest.raises(PermissionError, match="only this far"):
        opened(store, f"{scheme}://bucket/set.pcr", endpoint=store.url, anonymous=True)
    assert not aws.log and not re.search("authorization|sig=", store.log[0].text)


def test_the_variables_of_the_azure_cli_are_taken(monkeypatch, store, home):
    def authorization(**options):
        request = opened(store, "az://container/set.pcr", **options)
        sas = re.search(r"sig=\w+", request.text)
        return sas[0] if sas else request.headers["Authorization"].partition(":")[0]

    key = base64.b64encode(b"dummy key").decode()
    set_variables(monkeypatch, AZURE_STORAGE_ACCOUNT="one", AZURE_STORAGE_KEY=key)
    set_variables(monkeypatch, AZURE_STORAGE_SERVICE_ENDPOINT=store.url)
    assert authorization() == "SharedKey one"
    assert authorization(sas_token="?sv=1&sig=option") == "sig=option"
    string = f"AccountName=two;AccountKey={key};BlobEndpoint={store.url}/two;"
    set_variables(monkeypatch, AZURE_STORAGE_CONNECTION_STRING=string)
    assert authorization() == "SharedKey two" and store.log[-1].route.startswith("/two/container/")
    assert authorization(account_name="one") == "SharedKey one"
    string = f"BlobEndpoint={store.url};SharedAccessSignature=sv=1&sig=string"
    assert authorization(connection_string=string) == "sig=string"

    answer = {
        "accessToken": "login",
        "expiresOn": "2100-01-01 00:00:00.000000",
        "tokenType": "Bearer",
    }
    write(home / "az", f"#!/bin/sh\necho '{json.dumps(answer)}'").chmod(0o755)
    set_variables(monkeypatch, AZURE_STORAGE_AUTH_MODE="login", PATH=home)
    assert authorization() == "Bearer login"
