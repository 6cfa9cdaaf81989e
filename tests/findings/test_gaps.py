"""An error that follows from something that is not simulated is not reported as the script's error."""

import pytest

from tests.plugins.common.sample_site import Site, job_submit
from tests.support import events_of
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.trace.events import Logged

READ = 'local line = io.popen("quota-tool"):read("*l")\n'


def errors(trace):
    return [problem.rule for problem in trace.findings if problem.severity == "error"]


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        (job_submit(f"{READ}print(line:upper())"), "not-modelled"),
        (job_submit(top=f"{READ}print(line:upper())"), "not-modelled"),
        (job_submit("print(line:upper())", top=READ), "not-modelled"),
        (
            job_submit("print(flag + 1)", top='local f = require("posix.fcntl"); local flag = f.O_RDWR\n'),
            "not-modelled",
        ),
        (job_submit("db.open()", top='local ok, db = pcall(require, "db")\n'), "not-modelled"),
        (
            job_submit('local row = io.popen("scontrol show topology"):read("*l")\nprint(#row)'),
            "not-modelled",
        ),
        (job_submit('local file = io.open("/proc/loadavg")\nprint(file:read())'), "not-modelled"),
        (job_submit(f"{READ}print(job.comment:upper())"), "lua-error"),
        (job_submit("local own\nprint(own.x)", top=READ), "lua-error"),
        (job_submit('pcall(require, "db")\ndb_open()'), "not-modelled"),
    ],
)
def test_an_error_after_a_gap(script, rule):
    assert errors(Site(script).trace) == [rule]


@pytest.mark.parametrize("version", ["5.1", "5.3"])
@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("print(posix.time.time())", "not-modelled"),
        ("local errno = posix.errno\nprint(errno.ENOENT)", "not-modelled"),
        ("print(posix.unistd.getuid())", "not-modelled"),
        ('posix.mkdir("/tmp/new", 448)', "not-modelled"),
        ("print(os.time.now)", "lua-error"),
        ("posix.stat(job.comment)", "lua-error"),
    ],
)
def test_an_error_that_a_newer_luaposix_does_not_raise(version, code, rule):
    script = job_submit(code, top='local posix = require("posix")\n')
    assert errors(Site(script, lua=version).trace) == [rule]


@pytest.mark.parametrize(
    "code",
    [
        'dofile("/opt/site/limits.lua")',
        'local file = io.open("/opt/site/users")\nprint(file:read())',
        'print(io.open("/opt/site/users"):read("*a"))',
        'for line in io.lines("/opt/site/users") do print(line) end',
    ],
)
def test_a_missing_file_is_a_gap_only_with_generated_steps(tmp_path, code):
    script = job_submit(code)
    (tmp_path / "job_submit.lua").write_text(script[1])
    assert errors(simulate(open_path(tmp_path / "job_submit.lua"))) == ["not-modelled"]
    assert errors(Site(script).trace) == ["lua-error"]


@pytest.mark.parametrize("folder", ["/etc/slurm/lua", "/opt/site/lua"])
def test_a_standalone_script_finds_the_module_beside_it_through_any_site_path(tmp_path, folder):
    top = f'package.path = "{folder}/?.lua;" .. package.path\nlocal rules = require("rules")\n'
    (tmp_path / "job_submit.lua").write_text(job_submit("slurm.log_info(rules.name)", top=top)[1])
    (tmp_path / "rules.lua").write_text('return {name = "from the module"}')
    trace = simulate(open_path(tmp_path / "job_submit.lua"))
    assert errors(trace) == []
    assert any("from the module" in line.text for line in events_of(trace, Logged))


LIMITS = "local limits = {short = {minutes = 30}, sho = {minutes = 30}}\n"


@pytest.mark.parametrize(
    ("code", "rules"),
    [
        ("if job.partition then print(limits[job.partition].minutes) end", {"not-modelled"}),
        (
            'local name = job.account or "short"\nlocal own = limits[name]\nprint(own.minutes)',
            {"not-modelled"},
        ),
        (
            'local group = (job.partition or "short"):sub(1, 3)\nprint(limits[group].minutes)',
            {"not-modelled"},
        ),
        ("print(limits[job.partition].minutes)", {"not-modelled", "lua-error"}),  # The key can also be nil.
        ('local name = "medium"\nprint(limits[name].minutes)', {"lua-error"}),
        ('local name = job.partition or "short"\nprint(limits[name], job.comment:upper())', {"lua-error"}),
    ],
)
def test_a_table_may_lack_the_names_of_a_generated_cluster(tmp_path, code, rules):
    (tmp_path / "job_submit.lua").write_text(job_submit(code, top=LIMITS)[1])
    assert set(errors(simulate(open_path(tmp_path / "job_submit.lua")))) == rules


def test_a_table_that_lacks_one_of_the_sites_own_names_is_the_scripts_error():
    code = "for name in pairs(parts) do print(limits[name].minutes) end"
    (problem,) = [p for p in Site(job_submit(code, top=LIMITS)).trace.findings if p.severity == "error"]
    assert (problem.rule, "index a nil value" in problem.message) == ("lua-error", True)


def run_error(code, top=""):
    """Return the finding for the error that a hook raises after a command went unanswered."""
    findings = Site(job_submit(READ + code, top=top)).trace.findings
    return next(problem for problem in findings if " raised an error" in problem.message)


@pytest.mark.parametrize(
    ("code", "top"),
    [
        ("check_quota(line)", ""),
        ('if not line then slurm.log_eror("no answer") end', ""),
        ('local text = "é" .. undefined_name', ""),
        ("local limit\nlocal twice = limit * 2", ""),
        ("local account = job.comment\nprint(account:upper(), line)", ""),
        ('job.comment = job.comment .. "x"', ""),
        ('local text = string.format("%d",\n"many")', ""),
        ("if LIMIT > 4 then return 0 end", 'LIMIT = "8"\n'),
        ("print(#limits)\nlocal most = limits.gpus + 1", "local limits = { gpu = 4 }\n"),
    ],
)
def test_an_error_that_the_missing_answer_cannot_cause_is_the_scripts(code, top):
    assert run_error(code, top).rule == "lua-error"


@pytest.mark.parametrize(
    ("code", "top"),
    [
        ("local used = tonumber(line or '')\nif used > 4 then return 0 end", ""),
        ("local limit\nif line then limit = 4 end\nlocal twice = limit * 2", ""),
        ("if line then LIMIT = 4 end\nlocal twice = LIMIT * 2", ""),
        ("job.comment = line\nprint(job.comment:upper())", ""),
        ("if line then job.comment = 'x' end\nlocal text = job.comment\nprint(text:upper())", ""),
        ("local seen = {}\nif line then seen[line] = 1 end\nlocal n = seen.alice + 1", ""),
        ("local rows = {}\ntable.insert(rows, line)\nlocal n = rows[1] + 1", ""),
        ("shout(line)", "local function shout(text)\nreturn text:upper()\nend\n"),
        ('local file = io.open("/tmp/written-by-the-tool")\nfile:read()', ""),
        ('if not line then\nerror("no quota")\nend', ""),
        ('local text = string.format("%d",\nline)', ""),
        ('io.popen("other-tool"):read("*l"):upper()', ""),
    ],
)
def test_an_error_that_may_have_either_cause_is_shown_with_its_line(code, top):
    problem = run_error(code, top)
    assert problem.rule == "not-modelled"
    assert "an error at job_submit.lua:" in problem.message
    assert problem.message.endswith("Either that caused the error, or the script has a mistake.")


@pytest.mark.parametrize(
    ("first_call", "later_call", "rule", "names_the_command"),
    [
        ("kept = line", "print(kept:upper())", "not-modelled", True),
        ("KEPT = line", "print(KEPT:upper())", "not-modelled", True),
        ("cache.answer = line", "print(cache.answer:upper())", "lua-error", True),
        ("kept = line", "check_quota(kept)", "lua-error", False),
        ("kept = line", "print(job.comment:upper())", "lua-error", False),
    ],
)
def test_an_error_after_a_gap_in_an_earlier_call(first_call, later_call, rule, names_the_command):
    script = job_submit(READ + first_call, later_call, top="local kept\nlocal cache = {}\n")
    site = Site(script, "sbatch --hold job.sh", "scontrol update JobId=1 JobName=new")
    (problem,) = (problem for problem in site.trace.findings if " raised an error" in problem.message)
    assert (problem.rule, "`quota-tool`" in str(problem)) == (rule, names_the_command)
    assert problem.call == 2
