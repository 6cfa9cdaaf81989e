"""Mistakes that public scripts make are reported in each of their forms, and similar correct code is not."""

import pytest

from tests.plugins.common.sample_site import Site, cli_filter, job_submit
from tests.plugins.lint_helpers import REJECT, assert_reported, findings


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('io.popen("id -nu " .. uid)', True),
        ('os.execute(string.format("id -nu %s", job.user_id))', True),
        ('local command = "id " .. tostring(uid) io.popen(command .. " -n")', True),
        ('io.popen("id " .. tonumber(uid))', True),
        ('io.popen(table.concat({"getent", "group", job.group_id}, " "))', True),
        ('local function name(id) return io.popen("id -nu " .. id) end name(uid)', True),
        ('io.open("/var/quota/" .. uid)', True),
        ('dofile("/etc/users/" .. uid .. ".lua")', True),
        ('require("posix").stat("/run/user/" .. uid)', True),
        ('job.work_dir = "/scratch/" .. uid', True),
        ('io.popen("id -nu " .. (job.user_id or uid))', True),
        ('io.popen((string.gsub("id -nu UID", "UID", uid)))', True),
        ('os.execute("logger checking; id -nu " .. uid)', True),
        ('io.popen("id -nu " .. (uid + 0))', True),
        ('io.open("/home/u" .. uid - 1000)', True),
        ('local slot = uid % 16 io.open("/scratch/" .. slot * 2)', True),
        ('os.execute("kill -- " .. -job.user_id)', True),
        ('io.popen(("ID -nu " .. uid):lower())', True),
        ('io.popen((("id -nu " .. uid):gsub("%s+", " ")))', True),
        ('local command = "true" if job.name then command = "id " .. uid end io.popen(command)', True),
        (
            'local command = "id " .. uid if job.name then command = command .. " -n" end io.popen(command)',
            True,
        ),
        ('local command = "id " .. uid if uid == 0 then command = "true" end io.popen(command)', True),
        ('os.execute("echo 1 > /run/user/" .. uid)', True),
        ('print(tostring(uid) == "0")', True),
        ('local admins = {["1000"] = true} print(admins[tostring(uid)])', True),
        ('for line in io.lines("/etc/admins") do print(line == tostring(uid)) end', True),
        ('io.open("/home/u" .. math.floor(uid - 1000))', False),
        ('io.open(("/home/u%d"):format(uid - 1000))', False),
        ('io.popen("weight " .. uid * 0.5 .. " " .. uid / 3)', False),
        ('os.execute("sleep " .. uid % 2)', False),
        ('os.execute("echo by " .. uid .. " >> /tmp/log")', False),
        ('local s = tostring(uid) if s:find("%.") then s = s:match("%d+") end io.popen("id " .. s)', False),
        ('local s = "" .. uid if s:sub(-2) == ".0" then s = s:sub(1, -3) end io.popen("id " .. s)', False),
        ('local s = tostring(uid) io.popen("id " .. (s:match("^(%d+)%.") or s))', False),
        ('local s = tostring(uid) io.popen("id " .. (s:find("%.") and s:gsub("%.0", "") or s))', False),
        (
            'local function f(s) if #s > 5 then return s:sub(1, -3) end return s end io.open(f("" .. uid))',
            False,
        ),
        ('local n = uid + 0 if NEW then n = math.floor(n) end io.popen("id " .. n)', False),
        ('if _VERSION == "Lua 5.1" then io.popen("id " .. uid) end', False),
        ('local int = math.tointeger or function(n) return n end io.popen("id -nu " .. int(uid))', False),
        ('local function log(text) os.execute("logger " .. text) end log("by " .. uid)', False),
        ('local command = string.format("logger by %s", uid) os.execute(command)', False),
        ('io.popen(string.format("id -nu %d", uid))', False),
        ('io.popen(string.format("id -nu %.0f", uid))', False),
        ('uid = math.floor(uid) io.popen("id -nu " .. uid)', False),
        ('if math.tointeger then uid = math.tointeger(uid) end io.popen("id -nu " .. uid)', False),
        ('io.popen("id -nu " .. tostring(uid):gsub("%.0$", ""))', False),
        ('io.popen("id -nu " .. tostring(uid):match("%d+"))', False),
        ('os.execute("logger submitted by " .. uid)', False),
        ('io.open("/tmp/log", "a"):write("uid " .. uid)', False),
    ],
)
def test_a_float_id_in_a_command_or_path(code, expected):
    assert_reported(findings(job_submit(code), "wrong-parameters"), expected, '"1000.0"')
    assert not findings(job_submit(code), "wrong-parameters", lua="5.1")


def test_a_bitwise_operator_converts_a_float_id_but_floor_division_does_not():
    assert findings(job_submit('io.open("/scratch/" .. uid // 1000)'), "wrong-parameters")
    assert not findings(job_submit('io.open("/scratch/" .. (uid | 0) + 1)'), "wrong-parameters")


def test_the_job_id_of_a_cli_filter_is_a_float_too():
    assert findings(cli_filter(post='os.execute("scontrol hold " .. job)'), "wrong-parameters")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('if job.tres_per_task then job.partition = "gpu" end', True),
        (f"if job.tres_per_node or job.tres_per_task then {REJECT} end", True),
        (f"if not job.gres and not job.tres_per_task then {REJECT} end", True),
        ("local function has_gpu() return job.tres_per_task ~= nil end has_gpu()", True),
        ('local t = job.gres or job.tres_per_task if t then job.qos = "x" end', True),
        ('if job.partition == "gpu" and not (job.gres or job.tres_per_task) then return 1 end', True),
        ('if (job.tres_per_task or "") ~= "" then job.partition = "gpu" end', True),
        ('job.partition = job.tres_per_task and "gpu" or "cpu"', True),
        ('if job.gres or job.tres_per_task then n = (job.tres_per_job or ""):match("%d+$") end', True),
        (
            'if not (job.gres or job.tres_per_task) then return 1 end n = job.tres_per_task:match("%d+$")',
            True,
        ),
        ('if job.tres_per_task and job.partition == "gpu" then slurm.log_info("per task") end', False),
        ('if job.partition == "gpu" then if job.tres_per_task then print("on a GPU node") end end', False),
        ('if job.tres_per_task then if job.qos == "gpu-long" then return 1 end end', False),
        ("if job.tres_per_task and GPU_PARTITIONS[job.partition] then print(1) end", False),
        ('local per_task = job.tres_per_task ~= nil and job.partition == "gpu"', False),
        ('if job.tres_per_task and job.tres_per_task == "cpu=1" then job.qos = "nogpu" end', False),
        ('local t = job.tres_per_task if t then slurm.log_info("gpu? %s", t) end', False),
        ('if job.tres_per_task and job.tres_per_task:find("gpu") then job.partition = "gpu" end', False),
        ('local t = job.gres or job.tres_per_task if t and t:find("gpu") then job.qos = "gpu" end', False),
        ('if job.tres_per_task then slurm.log_info("gpu? %s", job.tres_per_task) end', False),
        ('slurm.log_info("gpu %s %s", job.gres or "", job.tres_per_task or "")', False),
        (f"if job.tres_per_task then {REJECT} end", False),
        (
            "if job.cpus_per_task ~= slurm.NO_VAL16 then return 0 end "
            'if job.tres_per_task then job.partition = "gpu" end',
            False,
        ),
        ('if job.cpus_per_task == 2 then print(2) end if job.tres_per_task then job.qos = "gpu" end', True),
    ],
)
def test_tres_per_task_taken_for_a_gpu_request(code, expected):
    assert_reported(findings(job_submit(code), "wrong-parameters"), expected, "--cpus-per-task")
    assert not findings(job_submit(code), "wrong-parameters", slurm="23.02")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("for _, v in ipairs({job.std_out, job.work_dir}) do if v then print(v) end end", True),
        ("local all = {job.name, job.gres, job.tres_per_job} for _ in ipairs(all) do end", True),
        ("local function any(...) for _ in ipairs({...}) do end end any(job.qos, job.account)", True),
        ("for _ in pairs({job.std_out, job.work_dir}) do end", False),
        ('if type(job.qos) == "string" then for _ in ipairs({job.qos, job.name}) do end end', False),
        ('if job.qos == "a" then for _ in ipairs({job.qos, job.name}) do end end', False),
        ('local all = {job.qos, job.name} all[1] = all[1] or "" for _ in ipairs(all) do end', False),
        ("for _ in ipairs({job.work_dir, job.std_out}) do end", False),
        ('for _ in ipairs({job.std_out or "", job.std_err or false, job.work_dir}) do end', False),
        ("if job.std_out then for _ in ipairs({job.std_out, job.work_dir}) do end end", False),
        ('job.qos = "a" for _ in ipairs({job.qos, job.name}) do end', False),
        ("for _ in ipairs({tostring(job.qos), job.name}) do end", False),
    ],
)
def test_a_nil_that_ends_ipairs(code, expected):
    assert_reported(findings(job_submit(code), "unset-marker"), expected, "stops at the first nil")


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (f"if job.script == nil then {REJECT} end", True),
        (f'if not job.script or job.script == "" then {REJECT} end', True),
        (f"if job.script then print(1) else {REJECT} end", True),
        (f"if not job.environment.PROJECT then {REJECT} end", True),
        ("return job.script == nil", True),
        (f"if job.script and job.script:find('rm') then {REJECT} end", False),
        (f"if job.script ~= nil then {REJECT} end", False),
        ("if not job.script then return slurm.SUCCESS end", False),
        ("if job.script == nil then return false end", False),
        (
            "local function f() return not job.script end if not is_update then f() end",
            False,
        ),
        (f"if not is_update and job.script == nil then {REJECT} end", False),
        (f"if job.comment == nil then {REJECT} end", False),
    ],
)
def test_a_shared_check_of_a_field_that_is_nil_in_an_update(check, expected):
    top = f"local function check(job, is_update) {check} end"
    assert_reported(
        findings(job_submit("check(job)", "check(job, true)", top), "unset-marker"), expected, "always nil"
    )
    assert not findings(job_submit("check(job)", "", top), "unset-marker")


def test_a_test_that_only_an_update_makes():
    assert findings(job_submit(modify=f"if job.script then {REJECT} end"), "unset-marker")
    assert not findings(job_submit(modify=f"if job.script or rec.script then {REJECT} end"), "unset-marker")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("if job.pn_min_memory >= slurm.NO_VAL then job.pn_min_memory = 1024 end", True),
        ("if job.pn_min_memory >= 2^63 then job.min_mem_per_node = 1024 end", True),
        ("if job.pn_min_memory < slurm.MEM_PER_CPU then print(1) else job.pn_min_memory = 1 end", True),
        (f"if job.pn_min_memory > 2147483648 then {REJECT} end", True),
        ("if job.pn_min_memory > 10^9 then job.pn_min_memory = 1 end", True),
        (
            "local m = job.pn_min_memory if m == slurm.NO_VAL64 or m >= 2^63 then job.pn_min_memory = 1 end",
            True,
        ),
        ("job.pn_min_memory = job.pn_min_memory > 2^40 and 1024 or job.pn_min_memory", True),
        ("local m = job.pn_min_memory job.min_mem_per_node = (m < 2^40) and m or 1024", True),
        ("local m = job.pn_min_memory job.pn_min_memory = (m == nil or 2^40 < m) and 1024 or m", True),
        ("local m = job.pn_min_memory job.pn_min_memory = (m and not (m > 2^40) and m) or 1024", True),
        ("local m = job.pn_min_memory m = m > 2^40 and 1024 or m job.pn_min_memory = m", True),
        ("local m = job.pn_min_memory if m > 2^40 then m = 1024 end job.pn_min_memory = m", True),
        (
            "local m = job.pn_min_memory local no = not m or m > 2^40 if no then job.pn_min_memory = 1 end",
            True,
        ),
        (
            "local m = job.pn_min_memory local ok = m < 2^40 if not ok then job.pn_min_memory = 1 end",
            True,
        ),
        ("if uid then return job.pn_min_memory > 2^40 and slurm.ERROR or slurm.SUCCESS end", True),
        ("local m = job.pn_min_memory job.pn_min_memory = m and m < 1024 and 1024 or m", False),
        ("local m = job.pn_min_memory job.pn_min_memory = m >= slurm.NO_VAL64 and 1024 or m", False),
        ("local m = job.pn_min_memory job.pn_min_memory = m > 9 and m < slurm.MEM_PER_CPU and 9 or m", False),
        (
            "local m = job.pn_min_memory job.pn_min_memory = m ~= slurm.NO_VAL64 and m >= 2^63 and 1024 or m",
            False,
        ),
        ('local m = job.pn_min_memory job.comment = m > 2^40 and "none" or "given"', False),
        ("local m = job.pn_min_memory local size = m < 2^40 and m or 0 print(size)", False),
        (
            "local m = job.pn_min_memory local low = m and m < 9 if low then job.pn_min_memory = 9 end",
            False,
        ),
        (f"if not job.pn_min_memory or job.pn_min_memory > 64000 then {REJECT} end", True),
        ("if job.min_mem_per_node == nil then job.min_mem_per_node = 1024 end", True),
        ("if not job.min_mem_per_node then job.min_mem_per_cpu = 1024 end", True),
        ("job.min_mem_per_node = job.min_mem_per_node or 1024", True),
        ("if not job.min_mem_per_node then job.min_mem_per_node = 1 end print(job.min_mem_per_cpu)", True),
        ("job.min_mem_per_node = math.max(job.min_mem_per_node or 0, 1024)", True),
        ("local m = job.min_mem_per_node or 0 if 1024 > m then job.min_mem_per_node = 1024 end", True),
        ("if tonumber(job.pn_min_memory) > 2^62 then job.pn_min_memory = 1024 end", True),
        (f"if job.pn_min_memory ~= slurm.NO_VAL64 and job.pn_min_memory > 64000 then {REJECT} end", True),
        (
            "local function no(m) return m > 1e9 end if no(job.pn_min_memory) then job.pn_min_memory = 1 end",
            True,
        ),
        ("if not job.min_mem_per_node and not job.min_mem_per_cpu then job.min_mem_per_node = 1 end", False),
        ("if job.min_mem_per_node and job.min_mem_per_node > 9 then job.min_mem_per_node = 9 end", False),
        (
            "local m = job.pn_min_memory if m ~= slurm.NO_VAL64 and m >= 2^63 then return slurm.ERROR end",
            False,
        ),
        ("if job.pn_min_memory == slurm.NO_VAL64 then job.pn_min_memory = 1024 end", False),
        ("if job.pn_min_memory >= slurm.NO_VAL64 then job.pn_min_memory = 1024 end", False),
        ("if not job.min_mem_per_cpu and job.pn_min_memory > 2^32 then job.pn_min_memory = 1 end", False),
        (
            "local m = job.pn_min_memory if m > 9 and m < slurm.MEM_PER_CPU then job.pn_min_memory = 9 end",
            False,
        ),
        ("local m = job.pn_min_memory if m >= 2^63 then job.pn_min_memory = (m - 2^63) * 2 end", False),
    ],
)
def test_memory_per_cpu_taken_for_no_memory(code, expected):
    assert_reported(findings(job_submit(code), "unset-marker"), expected, "--mem-per-cpu")


def test_a_default_memory_per_cpu_overwrites_the_memory_per_node():
    code = "if job.min_mem_per_cpu == nil then job.min_mem_per_cpu = 1024 end"
    assert_reported(findings(job_submit(code), "unset-marker"), True, "With `--mem`,")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("local n = job.pn_min_cpus if n > 1000 then n = 0 end print(n * 2)", False),
        ("local m = job.pn_min_memory if 1000000 < m then m = 0 end", False),
        ("local d = job.pn_min_tmp_disk d = d < 1000000 and d or 0", False),
        ("local d = job.pn_min_tmp_disk d = (d > 1000000) and 0 or d", False),
        ("local d = 0 if job.pn_min_tmp_disk < 1000000 then d = job.pn_min_tmp_disk end", False),
        ("local function given(n) if n > 60000 then return nil end return n end given(job.num_tasks)", False),
        ("if job.num_tasks == nil or job.num_tasks > 5000 then return 1 end print(job.num_tasks * 2)", False),
        ('local n = job.max_nodes if (not n) or job.name == "x" or (5000 <= n) then return 1 end', False),
        ('if job.time_limit and job.time_limit <= 60 then job.qos = "short" end', False),
        ('if job.time_limit > 60 then slurm.log_user("You gave too much time or no time limit") end', False),
        ('if job.time_limit > 60 then slurm.log_user("The time limit is missing or too long") end', False),
        ('if job.time_limit > 60 then slurm.log_user("Lower the time limit or use no GPU") end', True),
        ("if job.time_limit and job.time_limit > 60 then return 1 end", True),
        ("if not job.time_limit or job.time_limit <= 0 then return 1 end", True),
        ("if job.name == nil or job.time_limit > 60 then return 1 end", True),
        (f"local d = job.pn_min_tmp_disk if d > 1000000 then {REJECT} end", True),
        ('if job.time_limit > 1440 then job.partition = "long" end', True),
        ("if tonumber(job.time_limit) < 0xFFFFFFFF then print(job.time_limit * 60) end", True),
        ("if job.cpus_per_task >= slurm.NO_VAL then job.cpus_per_task = 1 end", True),
        ('if job.qos == "a" then job.time_limit = 30 end print(job.time_limit > 60)', True),
        ("local d, x = job.pn_min_tmp_disk if d > 1000 then x = d end", True),
    ],
)
def test_a_threshold_can_handle_an_unset_value(code, expected):
    assert_reported(findings(job_submit(code), "unset-marker"), expected, "real quantity")


def test_a_format_string_in_a_helper_is_reported_once():
    script = job_submit("log(job.name) log(job.comment)", top="local function log(s) slurm.log_info(s) end")
    assert len(findings(script, "format-string")) == 1


@pytest.mark.parametrize(("name", "is_harmless"), [("null", True), ("None", True), ("True", False)])
def test_another_word_for_nil_is_harmless(name, is_harmless):
    (message,) = findings(job_submit(f"if job.account == {name} then {REJECT} end"), "unknown-name")
    assert ("has no effect" in message) == is_harmless


@pytest.mark.parametrize(
    ("table", "name", "expected"),
    [
        ("jobs", "array_task_cnt", []),
        ("jobs", "comment", []),
        ("jobs", "coment", ["`slurm.jobs[i]` has no field `coment`, so its value is nil."]),
        ("reservations", "accounts", []),
        ("reservations", "acounts", ["`slurm.reservations[i]` has no field `acounts`, so its value is nil."]),
    ],
)
def test_a_nil_field_of_a_listed_job_or_reservation_is_a_mistake_only_if_it_is_unknown(table, name, expected):
    create = "scontrol create reservation ReservationName=a.b StartTime=now Duration=9 Users=bob Nodes=ALL"
    site = Site(
        job_submit(f'for _, item in pairs(slurm.{table}) do slurm.log_info("%s", tostring(item.{name})) end'),
        {"run": create, "user": "root"},
        "sbatch -H job.sh",
        {"sleep": 2},
        "sbatch -H job.sh",
    )
    assert "nil" in site.lua_log
    assert [problem.message for problem in site.trace.findings if problem.rule == "unknown-name"] == expected


def test_a_test_of_a_field_also_covers_its_alias():
    assert findings(job_submit("print(job.tres_per_node:upper())"), "lua-error")
    assert not findings(job_submit("if job.gres then print(job.tres_per_node:upper()) end"), "lua-error")
    assert not findings(job_submit("if job.tres_per_node then print(job.gres:upper()) end"), "lua-error")
    code = "if job.shared ~= slurm.NO_VAL16 and job.oversubscribe > 0 then print(1) end"
    assert not findings(job_submit(code), "unset-marker")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("site.notify(job.name)", True),
        ("local text = site.encode(job.name) site.send(text)", True),
        (f'if not site.post("name=" .. job.name) then {REJECT} end', True),
        ("pcall(site.notify, job.name)", True),
        ('print(require("cjson").encode(job.name) or "")', True),
        (f"if not site.knows(job.name) then {REJECT} end", False),
        (f"local code = site.lookup(job.name) if code ~= 0 then {REJECT} end", False),
        ("assert(site.knows(job.name))", False),
        ("site.validate(job.name)", False),
        ("job.name = site.clean(job.name)", False),
        ("local _, failure = site.lookup(job.name) if failure then return 1 end", False),
        ("if not site.lookup(job.name).ok then return 1 end", False),
        ("site.checkpoint(job.name)", True),
        ("local pcall = site.call pcall()", True),
    ],
)
def test_a_module_call_is_a_check_only_if_it_can_stop_the_hook(code, expected):
    script = job_submit(f'{code} os.execute("echo " .. job.name)', top='local site = require("site")')
    assert_reported(findings(script, "shell-injection"), expected, "job_desc.name")


@pytest.mark.parametrize(
    ("function", "slurm", "words"),
    [
        ("get_status(command, job) print(command)", "26.11", "fit Slurm before 23.02"),
        ('get_status(what) if what == "pools" then end', "26.11", "fit Slurm before 23.02"),
        ("get_status(...) print(...)", "26.11", "before Slurm 23.02"),
        ("get_status(user, group, ...) print(user)", "22.05", "one of the other arguments"),
        ("setup(id, script) print(script)", "26.11", "`script` receives `uid`"),
        ("job_process(jobid, script) print(jobid)", "26.11", "`jobid` receives `job_script`"),
        ("get_status(command, job) print(command)", "22.05", ""),
        ("get_status(user, group, ...) print(user, group, ...)", "26.11", ""),
        ("get_status(...) print(select(3, ...))", "26.11", ""),
        ("get_status(...) local _, _, command = ... print(command)", "26.11", ""),
        ("get_status(...)", "26.11", "no effect yet"),
        ("data_in(jid, script_file, owner) print(jid, script_file, owner)", "26.11", ""),
        ("setup(id, script)", "26.11", ""),
    ],
)
def test_burst_buffer_parameters_under_other_names(function, slurm, words):
    script = "burst_buffer", f"function slurm_bb_{function} return 0 end"
    assert_reported(findings(script, "wrong-parameters", slurm=slurm), bool(words), words)


def test_json_does_not_escape_text_for_a_shell():
    code = """os.execute("curl -d '" .. require("cjson").encode({name = job.name}) .. "' portal")"""
    assert_reported(findings(job_submit(code), "shell-injection"), True, "job_desc.name")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("local ok, name = pcall(function() return job.account:upper() end)", False),
        ("local ok, name = pcall(string.upper, job.account)", False),
        ("pcall(string.upper, job.account) print(job.account:lower())", True),
        ("pcall(function() print(job.account:upper()) job.qos = 'low' end)", True),
        ("pcall(function() if uid > 0 then print(job.account:upper()) end end)", True),
        ("pcall(print, job.account:upper())", True),
    ],
)
def test_a_nil_is_expected_only_in_a_statement_with_its_own_pcall(code, expected):
    assert_reported(findings(job_submit(code), "lua-error"), expected, "can be nil")


@pytest.mark.parametrize(
    ("jump", "expected"),
    [
        ("", True),
        ("for _ in pairs(parts) do goto continue ::continue:: end", True),
        ("if not job.qos then goto done end", False),
    ],
)
def test_a_goto_can_skip_the_rejection_of_an_update(jump, expected):
    check = f"if not job.account then {REJECT} end"
    script = job_submit(check, f"do {jump} {check} ::done:: end")
    assert_reported(findings(script, "unset-marker"), expected, "only the requested changes")
