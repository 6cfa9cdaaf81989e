"""Redaction changes only literals, comments and values, and leaves the names that a run depends on."""

import random

import pytest

from tests.support import log_of, simulate_project
from tests.trace.redaction.support import hidden_values, trace_of
from workbench.engine.simulation import simulate
from workbench.trace.redaction.redactor import Redaction

CONF = "JobSubmitPlugins=lua\nNodeName=node[01-02] CPUs=2\nPartitionName=express Nodes=ALL Default=YES\n"
JOB = "#!/bin/sh\n#SBATCH --time=5\n#SBATCH --comment=urgent\nsleep 1\n"
SCENARIO = (
    "users: {margaret: {uid: 2000, accounts: [physics]}}\nsteps:\n  - {run: sbatch job.sh, exit: any}\n"
)


def run(body, scenario=SCENARIO):
    script = "function slurm_job_modify() return 0 end\n"
    script += f"function slurm_job_submit(job_desc)\n{body}\nreturn 0 end\n"
    return simulate_project(
        {"job_submit.lua": script, "slurm.conf": CONF, "job.sh": JOB, "a.scenario.yaml": scenario}
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_lua", "local marlin = {marlin = \"«»\", '«»', [==[«»]==]} -- «»\n--[[ é «» ]] return t.marlin"),
        ("a_lua", '\ufefflocal global = "\\d «»"\r-- «»\rmarlin()'),
        ("a_lua", 'marlin(\nx = "it has no end «»\n'),
        ("a_yaml", "é: 1\nmarlin: «» # «»\nb: &marlin ['it''s «»', \"\\t«»\"]\nc: *marlin\nd: |\n  «»\n"),
        ("a_yaml", "steps:\n  - log_count: {«»: 1}\nalways:\n  - end_state: marlin == '«»'\n"),
        ("a_conf", 'marlin=«» Other="a «»" # «»\n'),
        ("a_sh", "#!/bin/marlin\n#SBATCH --marlin=«»\nmarlin=«»\nmarlin «»\ncat <<EOF\n«»\nEOF\n"),
    ],
)
def test_a_marked_value_is_replaced_everywhere_except_in_code_and_keys(name, text):
    redaction = Redaction.of(trace_of(**{name: text.replace("«»", "marlin")}), marked=["marlin"])
    assert [*redaction.trace.header.setup.files.values()] == [text.replace("«»", "REDACTED1").encode()]
    (warning,) = redaction.warnings()
    assert warning.startswith(f"REDACTED1 (marked by you) is still readable in {name.replace('_', '.')}:")


def test_a_secret_with_escapes_is_replaced_as_a_whole():
    trace = run(r'local password = "sw\111rd\"fi\x73h\\" slurm.log_info("got %s", password)')
    redacted = Redaction.of(trace).trace
    assert b'password = "REDACTED1xx" slurm' in redacted.header.setup.files["job_submit.lua"]
    assert "lua: got REDACTED1xx" in log_of(redacted)


@pytest.mark.parametrize(
    "body",
    [
        "-- env.LM_TOKEN = job_desc.comment",
        "-- token = job_desc.admin_comment",
        'if token == "#SBATCH" or token == "exclusive" or token ~= "--gres=gpu:1" then end',
        *(
            f'local token = "{name}"'
            for name in ("express", "node01", "margaret", "physics", "time_limit", "#SBATCH")
        ),
        'for token in job_desc.script:gmatch("%S+") do slurm.log_info("token=%s", token) end',
        'local token = job_desc.comment error("stop")',
    ],
)
def test_a_name_that_the_run_depends_on_is_not_a_secret(body):
    assert hidden_values(run(body)) == []


def test_a_password_that_is_also_a_name_is_reported_and_can_be_marked():
    trace = run('local password = "express"')
    assert Redaction.of(trace).warnings() == [
        "The text in job_submit.lua:3 (the value of password) was not hidden, "
        "because it is also a name that the run depends on."
    ]
    redacted = Redaction.of(trace, marked=["express"]).trace
    assert "express" not in repr(redacted)
    assert simulate(redacted.header.setup).events == redacted.events


def test_a_secret_that_is_part_of_a_name_leaves_that_name_alone():
    trace = run('local password = "job_sub" slurm.log_info("%s", password) error("stop")')
    redacted = Redaction.of(trace).trace
    assert "lua: REDACTED1" in log_of(redacted)
    assert simulate(redacted.header.setup).events == redacted.events


def test_a_key_with_a_scenarios_word_in_it_stays():
    trace = run('local password = "step"')
    assert Redaction.of(trace).trace.header.setup.files["a.scenario.yaml"] == SCENARIO.encode()


# SECRET is a new secret each time, and NAME is a name that the run depends on.
STATEMENTS = [
    'local password = "SECRET" slurm.log_info("%s %d", password, #password)',
    "local t = {api_key = 'SECRET'} job_desc.admin_comment = t.api_key",
    'os.execute("mysql -u slurm -pSECRET acct")',
    'local pw = [[SECRET]] if os.execute("sshpass -p " .. pw .. " ssh h") then job_desc.nice = 1 end',
    'slurm.log_info("%s", io.popen("curl https://bob:SECRET@db.example/x"):read("*a"))',
    'if job_desc.comment ~= "urgent" then return slurm.ERROR end -- password=SECRET',
    'local secret = "SECRET" if #secret > 14 then error("rejected " .. secret) end',
    'local f = io.open("/tmp/x", "w") f:write("VENDOR_KEY=SECRET\\n") f:close()',
    'if os.getenv("API_TOKEN") ~= "Planted1Value" then return slurm.ERROR end',
    "-- env.LM_TOKEN = NAME",
    'local token = "NAME" if job_desc[token] or job_desc.user_name == token then slurm.log_user("yes") end',
    'local token = "express" job_desc.partition = token',
    'for token in job_desc.script:gmatch("%S+") do if token == "NAME" then job_desc.priority = 5 end end',
]
NAMES = [
    "job_desc.comment",
    "comment",
    "express",
    "alice",
    "node01",
    "#SBATCH",
    "--time=5",
    "sleep",
    "slurm.ERROR",
]
STUBBED = (
    SCENARIO
    + "machine: {environment: {API_TOKEN: Planted1Value}}\nstubs: {commands: [{match: ., stdout: ok}]}\n"
)


@pytest.mark.parametrize("seed", range(40))
def test_a_redacted_trace_of_a_generated_script_replays_to_the_same_events(seed):
    generator, secrets, lines = random.Random(seed), ["Planted1Value"], []
    for statement in generator.choices(STATEMENTS, k=6):
        secrets.append(
            "Zq" + "".join(generator.choices("abcXYZ0189@/+_.!", k=generator.randint(6, 14))) + "7"
        )
        line = statement.replace("SECRET", secrets[-1]).replace("NAME", generator.choice(NAMES))
        lines.append(f"do {line}\nend")
        if "sshpass" in line:  # This secret is recognised only if the run reaches the command.
            lines.insert(0, lines.pop())
    redacted = Redaction.of(run("\n".join(lines), STUBBED)).trace
    assert [secret for secret in secrets if secret in repr(redacted)] == []
    replayed = simulate(redacted.header.setup, redacted.journal())
    assert (replayed.events, replayed.findings) == (redacted.events, redacted.findings)
