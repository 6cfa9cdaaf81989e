"""The finding `secret-exposed`."""

import pytest

from tests.cluster.scenario_steps import sleep
from tests.findings.scripts import hres
from tests.plugins.hres.project import SUBMIT, run_project
from workbench.engine.loading.plan import analyse_trace
from workbench.findings import lint
from workbench.plugins.hres import KIND
from workbench.plugins.hres.exposed_secrets import describe_secret, secrets_in_config

RANDOM = "k7Qw2xZp9Lm4Vb8Nc3Rt6Yh1Js5Df0Ga"
HEX = "9f86d081884c7d659a2feaa0c55ad015"
UUID = "3f2b8c1e-7a4d-4e9b-b5c6-1d2e3f4a5b6c"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("api_token={}", RANDOM),
        ("session=r-17 token={}", HEX),
        ('{{"id": 4, "apiKey": "{}"}}', UUID),
        ('{{"password":"{}"}}', "hunter2"),
        ("user=qpu;password={};host=db", "opensesame"),
        ("DB_PASSWD={}", "Tr0ub4dor"),
        ("client_secret: {}", RANDOM),
        ("secret={}", RANDOM),
        ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq81LmNoPq"),
        ("Authorization: Bearer {}", RANDOM),
        ("https://qpu.example.org/v1?access_token={}&n=1", HEX),
        ("postgres://qpu:{}@db.example.org/jobs", "hunter2"),
        ("{}", "ghp_" + RANDOM + "abcd"),
        ("{}", "eyJhbGciOiJIUzI1NiJ9.eyJzdW4iOiJzbHVybSJ9." + RANDOM),
        ("-----BEGIN " + "PRIVATE KEY-----\n{}\n", RANDOM),
    ],
)
def test_a_secret_is_described_but_not_quoted(template, secret):
    description = describe_secret(template.format(secret).encode())
    assert description and secret[-6:] not in description


@pytest.mark.parametrize(
    "text",
    [
        "r-17",
        UUID,
        HEX,
        RANDOM,
        f"session={RANDOM}",
        f"session_id={HEX}",
        f"session_token={RANDOM}",
        f"session_key={RANDOM}",
        f'{{"reservation_token": "{HEX}"}}',
        f"token={UUID}",
        f"cache_key={HEX}",
        f"public_key={RANDOM}",
        f"image=repo/tool@sha256:{HEX}{HEX}",
        f"GPU-{UUID}",
        "token=r-17",
        "token=job42-gpu3-node17",
        "tokens=4",
        "license_token=matlab",
        "secret=qpu-credentials",
        "api_key=/etc/slurm/qpu.key",
        "password=/Site/Keys/db",
        "token_file=/etc/slurm/token",
        "api_token_env=QPU_TOKEN",
        "password=$QPU_PASSWORD",
        "api_key=vault:qpu/key",
        "password=prompt",
        "use_password=false",
        "auth=munge",
        "pass=second",
        "pwd=/home/alice",
        "https://qpu.example.org:8443/v1/sessions/" + UUID,
    ],
)
def test_a_look_alike_is_not_a_secret(text):
    assert describe_secret(text.encode()) is None


def test_a_secret_in_the_config_is_reported_at_its_line():
    resources = f"""
- resource: qpu
  mode: MODE_1
  layers: []
  plugin:
    type: hres/lua
    config:
      - {{name: token_file, value: /etc/slurm/token}}
      - {{name: password, value: correct horse}}
      - {{name: options, value: '{{"api_key": "{RANDOM}"}}'}}
"""
    problems = secrets_in_config(resources.encode())
    assert [(problem.file, problem.line) for problem in problems] == [("resources.yaml", n) for n in (9, 10)]
    assert secrets_in_config(b"- [") == ()


@pytest.mark.parametrize("hook", ["prerun", "async_prerun"])
@pytest.mark.parametrize(("code", "count"), [("slurm.SUCCESS", 1), ("slurm.ERROR", 0)])
def test_a_computed_payload_is_reported_if_it_reaches_the_job(hook, code, count):
    hooks = f'function hres_controller_job_{hook}() return {code}, "api_token=" .. ("{RANDOM}"):reverse() end'
    trace = run_project(hooks, [SUBMIT, sleep(5)])
    assert len([problem for problem in analyse_trace(trace) if problem.rule == "secret-exposed"]) == count


@pytest.mark.parametrize(
    ("code", "count"),
    [("slurm.SUCCESS", 1), ("0", 1), ("nil", 1), ("slurm.ERROR", 0), ("-1", 0), ("7500", 0)],
)
def test_lint_reports_a_literal_payload_unless_the_hook_fails(code, count):
    source = hres(prerun=f'return {code}, "password=hunter2"')
    problems = lint("hres.lua", source.encode(), KIND.declaration, rules=KIND.rules)
    assert len([problem for problem in problems if problem.rule == "secret-exposed"]) == count


@pytest.mark.parametrize(("hook", "can_be_replaced"), [("prerun", True), ("async_prerun", False)])
def test_the_message_says_whether_the_payload_can_still_be_replaced(hook, can_be_replaced):
    hooks = f'function hres_controller_job_{hook}() return slurm.SUCCESS, "password=hunter2" end'
    [problem] = analyse_trace(run_project(hooks, [SUBMIT, sleep(5)]))
    assert ("Unless the async prerun replaces it" in problem.message) == can_be_replaced
