"""Correct code that resembles a mistake gets no finding from lint."""

import pytest

from tests.findings.scripts import hres, lint_hres
from tests.plugins.common.sample_site import cli_filter, job_submit
from tests.plugins.lint_helpers import ACCEPT, REJECT, findings, lint_script

UNSET_VALUES = [
    "local UNSET = {[slurm.NO_VAL] = true} print(not UNSET[job.time_limit] and job.time_limit > 60)",
    "print(job.time_limit ~= 2^32 - 2 and job.time_limit > 60)",
    "print(job.time_limit < slurm.INFINITE - 1 and job.time_limit > 60)",
    "print(tonumber(job.time_limit) ~= slurm.NO_VAL and job.time_limit > 60)",
    "print(math.floor(job.time_limit) ~= slurm.NO_VAL and job.time_limit > 60)",
    'print(tostring(job.time_limit):match("^4294967294") or job.time_limit > 60)',
    'print(require("site").is_set(job.time_limit) and job.time_limit > 60)',
    "print(job.num_tasks < 65534 and job.num_tasks * 2)",
    "job.time_limit = math.min(job.time_limit, 60) print(job.time_limit * 60)",
    'if job.time_limit <= 60 then job.qos = "short" end',
    f"if job.time_limit <= 60 then {ACCEPT} end job.time_limit = 60",
    f"if job.time_limit <= 60 then {ACCEPT} end if not job.account then {REJECT} end job.time_limit = 60",
    f"local t = job.time_limit or 0 if t > 0 and t < 60 then {ACCEPT} end job.time_limit = 60",
    'if job.min_nodes > 1 and job.min_nodes < 1000 then job.qos = "mpi" end',
    'if job.time_limit and job.time_limit == 60 then job.qos = "hour" end',
    f"if job.time_limit >= 0xFFFFFFFF then {REJECT} end",
    'slurm.log_info("%s", job.time_limit or "none")',
    'if job.time_limit then slurm.log_debug("%s", job.time_limit) end',
    'local function show(v) return v == nil and "-" or v end print(show(job.qos), show(job.time_limit))',
]
MEMORY = [
    "req_mem = job.min_mem_per_node or 0 print(req_mem)",
    "if job.min_mem_per_node == nil then req_mem = 0 else req_mem = 1 end",
    "if job.pn_min_memory > 1e12 then has_mem = false else has_mem = true end",
    'if not job.min_mem_per_node then job.environment.site_mem = "none" end',
    f"if job.pn_min_memory > 1e12 then {ACCEPT} end if job.pn_min_memory > 9 then job.pn_min_memory = 9 end",
    "local m = job.min_mem_per_node if m and m > 9 then print(1) elseif m then job.min_mem_per_node = 9 end",
    "if (job.min_mem_per_node or 0) > 9 then job.min_mem_per_node = 9 end",
    "local m = job.min_mem_per_node or 0 if m > 0 and m < 9 then job.min_mem_per_node = 9 end",
    "if (job.min_mem_per_node or math.huge) < 9 then job.min_mem_per_node = 9 end",
    "if job.min_mem_per_cpu then job.min_mem_per_cpu = math.min(job.min_mem_per_cpu or 0, 9) end",
]
NIL_VALUES = [
    'if require("site").is_set(job.account) then print(job.account:upper()) end',
    "if parts[job.partition] then print(job.partition:upper()) end",
    'if tostring(job.account) ~= "nil" then print(job.account:upper()) end',
    f'for name in io.lines("/required") do if not job[name] then {REJECT} end end print(#job.account)',
    "local site = {qos = nil} if site.qos then job.qos = site.qos end",
]
COMMANDS = [
    """io.popen("awk -F: '$3 == " .. uid .. " {print $1}' /etc/passwd")""",
    """os.execute("printf 'by " .. uid .. "' >> /tmp/log")""",
    'if not job.partition then job.partition = "debug" os.execute("sinfo -p " .. job.partition) end',
    f'if job.name:byte(1) < 48 or #job.name > 1 then {REJECT} end os.execute("x " .. job.name)',
    'os.execute("sleep 5 && notify &")',
    'local status, _, code = os.execute("true") print(status == 0 or code == 0)',
    'slurm.log_info("%s", tostring(os.execute("true") or "failed"))',
]
IDS_AS_TEXT = [
    "print(tostring(uid) == tostring(job.user_id))",
    'print(tostring(uid) == "0" or tostring(uid) == "0.0")',
    'print(uid == 0 or tostring(uid) == "0")',
    'local admins = {[0] = true, ["0"] = true} print(admins[uid] or admins[tostring(uid)])',
    'for line in io.lines("/seen") do print(line == tostring(uid)) end io.open("/seen", "a"):write(uid)',
]
GRES = [
    'print((job.gres or ""):sub(6):match("^gpu"))',
    'print((job.gres or ""):gsub("^%a+/", ""):match("^gpu"))',
    'local model = (job.gres or ""):match("gpu:([^:]+)") print(model and model:match("^rtx"))',
    'local gres = job.gres or "" print(gres:match("^gpu") or gres:match("gpu:"))',
    'if job.partition == "gpu" then for item in (job.gres or ""):gmatch("[^,]+") do print(item) end end',
    'print((job.tres_per_task or ""):match("^license"))',
    'if job.tres_per_node or job.tres_per_task then slurm.log_debug("The job has TRES") end',
]
NAMES_AND_STATE = [
    "if DEBUG == true then print(1) end",
    "for _, p in pairs(parts) do print(p.flag_default and tonumber(p.flag_default) > 0) end",
    "if job.account then account = job.account end if job.account then print(account) end",
    'if job.account then account = job.account end if not job.account then account = "a" end print(account)',
    "print(last_uid == uid) last_uid = uid",
]


@pytest.mark.parametrize("lua", ["5.1", "5.4"])
@pytest.mark.parametrize(
    "code", [*UNSET_VALUES, *MEMORY, *NIL_VALUES, *COMMANDS, *IDS_AS_TEXT, *GRES, *NAMES_AND_STATE]
)
def test_job_submit(code, lua):
    assert lint_script(job_submit(code), lua) == []


@pytest.mark.parametrize(
    "later",
    [
        f"if job.time_limit > 1440 then {REJECT} end job.time_limit = 1440",
        "local t = job.time_limit job.time_limit = t * 2",
        "local padded = job.time_limit + 10 job.time_limit = padded",
        "job.time_limit = job.time_limit + 1",
        "if job.qos then job.time_limit = 60 end",
        'job.qos = "long"',
    ],
)
def test_an_early_return_does_not_excuse_a_value_that_stays_unset(later):
    assert findings(job_submit(f"if job.time_limit <= 60 then {ACCEPT} end {later}"), "unset-marker")


def test_a_cache_that_only_some_jobs_reload():
    top = "local text local function load() if os.time() % 9 == 0 then text = io.read() end return text end"
    assert lint_script(job_submit("if job.account then print(load()) end", top=top)) == []


def test_an_unused_copy_of_a_hook():
    assert lint_script(job_submit(top="function slurm_job_submit_old() end")) == []


def test_an_update_may_not_change_any_tres():
    assert (
        lint_script(job_submit(modify=f"if job.tres_per_node or job.tres_per_task then {REJECT} end")) == []
    )


@pytest.mark.parametrize(
    "check",
    [
        "local function empty(v) return v == nil end if not empty(job.script) then print(job.script) end",
        'if not job.script then slurm.log_debug("There is no script") return 0 end',
        "if not job.script then return true end",
        'if job.environment.SITE == nil then return "default" end',
        'if mode.is_new and not job.script then job.qos = "interactive" end',
    ],
)
def test_a_shared_check_that_an_update_skips(check):
    top = f"local mode = {{}} local function check(job) {check} end"
    script = job_submit("mode.is_new = true check(job)", "mode.is_new = false check(job)", top)
    assert lint_script(script) == []


@pytest.mark.parametrize(
    "code",
    [
        'slurm.log_info("%s", options.ntasks or "unset")',
        'options.mem = (os.time() / 4 > 3) and "1G" or "2G"',
        'local UNSET = {["0"] = true} print(not options["cpus-per-task"] or UNSET[options["cpus-per-task"]])',
        'print(options["cpus-per-task"] == 0 or options["cpus-per-task"] == "0")',
        'print(options["cpus-per-task"] and options["cpus-per-task"] + 0 > 4)',
    ],
)
def test_cli_filter(code):
    assert lint_script(cli_filter(code)) == []


@pytest.mark.parametrize("test", ['hurry == true or hurry == "true"', 'hurry or "false"'])
def test_hurry_as_a_string(test):
    script = "burst_buffer", f"function slurm_bb_job_teardown(id, script, hurry) print({test}) return 0 end"
    assert findings(script, "value-refused") == []


def test_a_self_test_that_exits_only_outside_slurm():
    assert lint_script(job_submit(top='if os.getenv("SELF_TEST") then os.exit(0) end')) == []


@pytest.mark.parametrize(
    ("hook", "code"),
    [
        ("maintenance", "local bad = os.time() > 1 if bad then layers[1].down = bad end"),
        ("maintenance", "layers[1].down = 1"),
        ("maintenance", "print(layers[1].down or layers[1].disable_layer)"),
        (
            "prerun",
            'local p = {} if type(p) == "table" then return 0, slurm.to_json(p) end return slurm.SUCCESS, p',
        ),
        ("epilog", 'return slurm.SUCCESS, string.format("released %d", os.time())'),
        ("epilog", 'local function done(text) return slurm.SUCCESS, text end return done("ok")'),
        ("task", "print(global_tid or env.SLURM_PROCID)"),
    ],
)
def test_hres(hook, code):
    assert lint_hres(hres(**{hook: code})) == []
