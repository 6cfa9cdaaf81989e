"""cli_filter/lua, through real Lua and real command lines."""

import pytest

from tests.plugins.common.sample_site import Site, cli_filter

PATH = "/etc/slurm/cli_filter.lua"
TRACED = cli_filter(
    'print("pre " .. options.type)',
    'print("defaults " .. options.type)',
    'print(string.format("post %d %d", job, step))',
)


@pytest.mark.parametrize(
    ("command", "stdout"),
    [
        (
            "sbatch job.sh",
            "defaults sbatch|defaults sbatch|pre sbatch|post 1 4294967294|Submitted batch job 1",
        ),
        ("srun true", "defaults srun|pre srun|post 1 0"),
        ("salloc srun true", "defaults salloc|pre salloc|post 1 4294967294|pre srun|post 1 0"),
    ],
)
def test_each_command_calls_its_hooks_in_order(command, stdout):
    assert Site(TRACED, command).last.stdout.splitlines() == stdout.split("|")


@pytest.mark.parametrize(
    ("body", "status", "stderr"),
    [
        ("return 1", 1, "sbatch: error: cli_filter plugin terminated with error"),
        (
            "return",
            0,
            "sbatch: cli_filter/lua: cli_filter_p_pre_submit: "
            f"cli_filter_p_pre_submit/lua: {PATH}: non-numeric return code",
        ),
        ('error("why", 0)', 0, f"sbatch: error: cli_filter_p_pre_submit/lua: {PATH}: why"),
        ("options.mem = 1000 / 2", 0, "sbatch: error: Invalid --mem specification"),
        ("options.ntasks = 4 / 2 print(1)", 1, 'sbatch: error: Invalid numeric value "2.0" for --ntasks.'),
        ('options.bogus = 1 options.pty = "x" options.wrap = "y"', 0, ""),
        ("os.exit(3)", 3, ""),
        ("}", 1, "sbatch: fatal: failed to initialize cli_filter plugin"),
    ],
)
def test_the_user_sees_the_result_and_messages_of_the_hook(body, status, stderr):
    ended = Site(cli_filter(body)).last
    assert (ended.status, ended.stderr.splitlines()[-1:]) == (status, [stderr] if stderr else [])
    assert ended.stdout == ("" if status else "Submitted batch job 1\n")


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        ('options.hold = "no" print(options.hold)', "set"),
        ('options.mem = "1G" options.mem = "x" print(options.mem)', "nil"),
        ('options.argv[1] = "other" print(options.argv[1], #options.spank_job_env)', "/etc/slurm/job.sh\t0"),
        (
            'print(select(2, pcall(function() options.time = nil end)):match("%(.*"))',
            "(string expected, got nil)",
        ),
        ("slurm.cli_store(3, 4) print(slurm.cli_retrieve(3), slurm.cli_retrieve(2))", "4\tnil"),
        ("local env = slurm.from_json(slurm.json_env()) print(env.USER, env.SLURM_A)", "alice\tnil"),
    ],
)
def test_the_script_reads_and_writes_fields(body, printed):
    site = Site(cli_filter(body), machine={"environment": {"SLURM_A": "1"}})
    assert site.last.stdout.splitlines()[0] == printed


def test_the_early_pass_accepts_wrap():
    site = Site(cli_filter(defaults='options.wrap = "sleep 1"'), "sbatch")
    assert (site.last.stdout, site.findings) == ("Submitted batch job 1\n", [])


def test_a_state_lasts_for_one_command():
    site = Site(
        cli_filter("print(calls)", "calls = (calls or 0) + 1"), "sbatch -Q job.sh", "sbatch -Q job.sh"
    )
    assert [command.stdout for command in site.commands] == ["2\n", "2\n"]


def test_the_script_path_can_be_configured():
    conf = "CliFilterParameters=cli_filter_lua_path=/etc/slurm/Site.lua\n"
    assert Site(cli_filter(), conf=conf, files={"Site.lua": cli_filter("return 1")[1]}).last.status == 1
