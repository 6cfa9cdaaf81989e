import base64
import gzip

import msgspec
import pytest
from msgspec import structs

from tests.cli.support import ONE_JOB, PRERUN, PROLOG, RESOURCES, project
from tests.support import log_of, simulate_project
from workbench.engine.simulation import simulate
from workbench.project.folder import read_folder
from workbench.reports.export import FORMATS
from workbench.trace.events import Printed
from workbench.trace.journal import JournalEntry, RunCommand
from workbench.trace.model import Setup, Trace, TraceHeader
from workbench.trace.redaction.redactor import preview, redact
from workbench.trace.redaction.secrets import find_secrets
from workbench.util.bundled import SAMPLES

TOKEN = "tr0ub4dor-3"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbGljZSJ9.c2lnbmF0dXJl"


def trace_of(*texts, **files):
    setup = Setup("site", {name.replace("_", "."): text.encode() for name, text in files.items()}, "")
    return Trace(TraceHeader(setup, (), "1", "Lua"), [Printed("n1", "stdout", text) for text in texts])


def values(trace):
    return [secret.value.decode() for secret in find_secrets(trace)]


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("token=swordfish user=bob", "swordfish"),
        ('{"api_key": "open sesame"}', "open sesame"),
        (r'"{\"accessToken\":\"swordfish\"}"', "swordfish"),
        ("login --password swordfish --user bob", "swordfish"),
        ("Authorization: Bearer sword-fish", "sword-fish"),
        ("using token 7f3a9c1e now", "7f3a9c1e"),
        ("https://bob:swordfish@example.org/", "swordfish"),
        ("curl -s -u bob:swordfish x", "swordfish"),
        ("reserve failed: token=swordfish", "swordfish"),
        ("bad token: secret=swordfish", "swordfish"),
        (f"got {JWT}.", JWT),
        ("ghp_" + "abcd" * 9, "ghp_" + "abcd" * 9),
        ("lease 9f86d081884c7d659a2feaa0c55ad015", "9f86d081884c7d659a2feaa0c55ad015"),
        ("x wJalrXUtnFEMI/K7MDENG/bPxRfiCY3Ex4mPLeKEy y", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY3Ex4mPLeKEy"),
        ("session 123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174000"),
    ],
)
def test_secrets_are_found_in_text(text, secret):
    assert values(trace_of(text)) == [secret]


@pytest.mark.parametrize(
    "text",
    [
        "r-17", "token: expired", "no token found", "token=nil", "max_tokens=1000", "token=$TOKEN",
        "token_file=/etc/site/token", "AuthType=auth/munge", "bypass=always",
        "gres/gpu:nvidia_a100_80gb_pcie_1g.10gb",
        "hres_controller_job_async_prerun", "lua_pcall(0x000055d0c0a81234, 3, 2, 0)",
        "ended-sVRD8GCS9FJXG9",
        "GPU-123e4567-e89b-12d3-a456-426614174000", "/var/spool/slurmctld/hash.1/job.1/script",
        "AccountingStorageTRES=gres/gpu", "ESLURM_HRES_MAINTENANCE_DISABLE",
    ],
)  # fmt: skip
def test_ordinary_text_stays(text):
    assert values(trace_of(text)) == []


@pytest.mark.parametrize(
    ("files", "secrets"),
    [
        ({"a_lua": 'local token = read_token(path)\nlog("token=" .. token .. " ok")'}, []),
        ({"a_lua": 'local t = s:match("token=(%w+)")\nlog("token=%s", t)'}, []),
        ({"a_lua": 'local API_KEY <const> = os.getenv("K") or "swordfish"'}, ["swordfish"]),
        ({"a_lua": "t = {['password'] = [[swordfish]]} -- old password=marlin"}, ["swordfish", "marlin"]),
        ({"a_yaml": "config:\r\n  password: correct horse # why\r\n"}, ["correct horse"]),
        ({"a_yaml": "- {name: api_token, value: swordfish}\n- {name: site, value: zurich}"}, ["swordfish"]),
        ({"a_yaml": "- name: 'secret'\n  value: \"sword fish\"\n"}, ["sword fish"]),
        ({"a_yaml": "- value: swordfish\n  name: token\n- value: zurich\n  name: site"}, ["swordfish"]),
        ({"a_yaml": 'files:\n  /etc/site/token: "swordfish\\n"\n'}, ["swordfish"]),
        ({"a_yaml": "files:\n  /etc/site/token: |\n    swordfish\n"}, ["swordfish"]),
        ({"slurmdbd_conf": "StoragePass=s&(w)ord\nStorageUser=slurm"}, ["s&(w)ord"]),
        ({"munge_key": "any thing\n", "token": "swordfish\n"}, ["any thing", "swordfish"]),
    ],
)
def test_secrets_are_found_in_files(files, secrets):
    assert values(trace_of(**files)) == secrets


def test_the_samples_have_no_false_secret():
    files, _ = read_folder(SAMPLES / "device-reservation")
    assert values(Trace(TraceHeader(Setup("sample", files, ""), (), "1", "Lua"))) == []


@pytest.mark.parametrize(
    "encode",
    [
        lambda data: data.hex(),
        lambda data: data.hex(" ").upper(),
        lambda data: base64.b64encode(data).decode(),
        lambda data: base64.b64encode(b"a-long-user-name:" + data).decode(),
        lambda data: base64.urlsafe_b64encode(b"???>" + data + b"\n").decode().rstrip("="),
        lambda data: f'"{data[:10].decode()}"… (11 bytes)',
    ],
)
def test_another_encoding_gets_the_same_placeholder(encode):
    hidden = redact(trace_of(encode(TOKEN.encode()), f"token={TOKEN}"))
    assert [event.text for event in hidden.events] == [encode(b"REDACTED1xx"), "token=REDACTED1xx"]


def test_marked_values_are_counted_and_redacting_twice_changes_nothing():
    trace = trace_of("p7 is not p77", "p7", f"token={TOKEN}")
    secrets = find_secrets(trace, ["p7", ""])
    assert [(secret.placeholder, times) for secret, times in preview(trace, secrets).hidden] == [
        ("REDACTED1xx", 1),
        ("REDACTED2", 2),
    ]
    hidden = redact(trace, secrets)
    assert hidden.events[0].text == "REDACTED2 is not p77"
    assert redact(hidden) == hidden
    assert [secret.placeholder for secret in find_secrets(hidden, ["p77"])] == ["REDACTED3"]


def test_an_archive_in_the_project_is_not_exported():
    trace = trace_of()
    trace.header.setup.files["old.gz"] = gzip.compress(TOKEN.encode())
    assert redact(trace).header.setup.files == {"old.gz": b""}


@pytest.fixture(scope="module")
def planted():
    files = project(
        ONE_JOB + "stubs:\n  commands:\n    - {match: ^vendor, stdout: r-17}\n",
        **{
            PRERUN: """local t = ctx.config.api_token
                slurm.log_info("got %s", (t:gsub(".", function(c) return ("%02x"):format(c:byte()) end)))
                slurm.log_info("%s", io.popen("vendor reserve " .. t):read("*a"))
                local file = io.open("/tmp/kept", "w") file:write(t) file:close()
                return slurm.SUCCESS, t""",
            PROLOG: 'local mine = prep.payload error("cannot use " .. mine)',
        },
    )
    files["resources.yaml"] = RESOURCES.replace(
        "  layers:", f"      - {{name: api_token, value: {TOKEN}}}\n  layers:"
    )
    trace = simulate_project(
        files, journal=[JournalEntry(0, 1_000_000, RunCommand(f"sbatch --comment={TOKEN} job.sh"))]
    )
    return structs.replace(trace, header=structs.replace(trace.header, note=f"it is {TOKEN}"))


@pytest.mark.parametrize("name", [*FORMATS, "trace"])
def test_a_planted_token_is_in_no_export(planted, name):
    def exported(trace):
        return FORMATS[name].render(trace).encode() if name in FORMATS else msgspec.msgpack.encode(trace)

    plain = TOKEN.encode()
    assert plain in exported(planted)
    for spelt in (plain, plain[:6].hex().encode(), plain[:6].hex(" ").encode(), base64.b64encode(plain[:9])):
        assert spelt not in exported(redact(planted))


def test_a_redacted_trace_replays_exactly(planted):
    hidden = redact(planted)
    assert hidden.header.redacted
    assert "lua: r-17" in log_of(hidden)
    assert simulate(hidden.header.setup, hidden.journal()).events == hidden.events
