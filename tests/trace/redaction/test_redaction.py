import base64
import gzip

import msgspec
import pytest
from msgspec import structs

from tests.cli.support import ONE_JOB, PRERUN, PROLOG, RESOURCES, project
from tests.support import log_of, simulate_project
from tests.trace.redaction.support import hidden_values, trace_of
from workbench.engine.simulation import simulate
from workbench.project.folder import read_folder
from workbench.reports.export import FORMATS
from workbench.trace.journal import JournalEntry, RunCommand
from workbench.trace.model import Setup, Trace, TraceHeader
from workbench.trace.redaction.redactor import Redaction
from workbench.util.bundled import SAMPLES

TOKEN = "tr0ub4dor-3"


def redact(trace):
    return Redaction.of(trace).trace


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
        (
            {"a_lua": 'posix.setenv("API_TOKEN", "swordfish") h["X-Auth-Token"] = "marlin"'},
            ["swordfish", "marlin"],
        ),
        (
            {"a_lua": 'if password == "swordfish" or token == "a8Kd93jfQ" then end'},
            ["swordfish", "a8Kd93jfQ"],
        ),
        ({"a_lua": 'local user, password = "service", "swordfish"'}, ["swordfish"]),
        ({"a_lua": 'x = 1\ndb.password, db.user = "swordfish", "service"'}, ["swordfish"]),
        ({"a_lua": 't = {\n  user, password = "swordfish" }'}, ["swordfish"]),
        ({"a_json": '{"db": {"passwords": ["swordfish", "marlin"]}}'}, ["swordfish", "marlin"]),
        ({"a_yaml": "broken: [\npassword: swordfish\n"}, ["swordfish"]),
        ({"_pgpass": "db:5432:acct:slurm:swordfish\n"}, ["swordfish"]),
        (
            {"a_pem": "-----BEGIN PRIVATE KEY-----\nabcdabcdabcdabcd\nefgh\n-----END PRIVATE KEY-----"},
            ["abcdabcdabcdabcd", "efgh"],
        ),
        ({"a_sh": "sshpass -p \\\n  swordfish ssh h\n"}, ["swordfish"]),
        ({"munge_key": "any thing\n", "token": "swordfish\n"}, ["any thing", "swordfish"]),
    ],
)
def test_secrets_are_found_in_files(files, secrets):
    assert hidden_values(trace_of(**files)) == secrets


def test_the_samples_have_no_false_secret():
    files, _ = read_folder(SAMPLES / "device-reservation")
    assert hidden_values(Trace(TraceHeader(Setup("sample", files, ""), (), "1", "Lua"))) == []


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
    redaction = Redaction.of(trace, marked=["p7", "", "absent"])
    assert [(secret.placeholder, redaction.occurrences[secret.value]) for secret in redaction.hidden] == [
        ("REDACTED1xx", 1),
        ("REDACTED2", 2),
        ("REDACTED3", 0),
    ]
    assert redaction.summary() == "2 values were hidden"
    hidden = redaction.trace
    assert hidden.events[0].text == "REDACTED2 is not p77"
    assert redact(hidden) == hidden
    assert [secret.placeholder for secret in Redaction.of(hidden, ["p77"]).hidden] == ["REDACTED3"]


def test_each_secret_says_where_it_was_found():
    trace = trace_of("fine", "token=marlin", a_lua='\n\nlocal password = "swordfish"')
    assert [(secret.why, secret.where) for secret in Redaction.of(trace).hidden] == [
        ("the value of password", "a.lua:3"),
        ("the value of token", "a script's output (event 2)"),
    ]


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
