import pytest

from tests.impact.support import import_rows, row, submit_script
from workbench.impact.runner import ImpactRun

ROWS = [row(job_id, f"sbatch -n{job_id} --wrap true") for job_id in (1, 2, 3)]
FILES = {
    "etc/quota.lua": "local jobs = {}\nreturn { add = function(id) table.insert(jobs, id) return #jobs end }",
    "etc/rules.lua": "local limits = { 1, 2 }\nreturn { limit = function(n) return limits[n] end }",
    "etc/count.txt": "0\n",
}
PATH = 'package.path = "/etc/slurm/?.lua" '
APPEND = 'local f = io.open("/tmp/jobs", "a") f:write("x\\n") f:close() '


def doubts_of_jobs(tmp_path, top_level, body, lua="5.4", in_modify=""):
    import_rows(tmp_path, ROWS, files=FILES)
    hooks = submit_script(body).replace("slurm_job_modify()", f"slurm_job_modify(_, job) {in_modify}")
    (tmp_path / "new.lua").write_text(f"{top_level}\n{hooks}")
    report = ImpactRun(tmp_path / "project", tmp_path / "new.lua", lua=lua).run(processes=1)
    assert all(job.after.accepted for job in report.jobs)
    return [" ".join(job.doubts) for job in report.jobs]


@pytest.mark.parametrize("lua", ["5.1", "5.4"])
@pytest.mark.parametrize(
    ("top_level", "body", "name"),
    [
        ("local seen = {}", "table.insert(seen, uid)", "seen"),
        ("seen = {}", "table.insert(seen, uid)", "seen"),
        ("local seen = {}", "if desc.num_tasks == 3 then table.insert(seen, uid) end", "seen"),
        ("local free = { 1, 2, 3, 4 }", "table.remove(free)", "free"),
        ("local order = { 2, 1 }", "table.sort(order)", "order"),
        ("local seen = {}", "rawset(seen, uid, true)", "seen"),
        ("local all = { seen = {} }", "local add, alias = table.insert, all.seen add(alias, 1)", "all.seen"),
        ("local seen = {} local function add(t) table.insert(t, 1) end", "pcall(add, seen)", "seen"),
        ("local t = setmetatable({}, { __index = { seen = {} } })", "table.insert(t.seen, 1)", "t.__index"),
        ("local last", "if desc.num_tasks == 2 then last = uid end local n = last", "last"),
        ("", "if desc.num_tasks == 2 then last = uid end local n = last", "last"),
        ("", 'rawset(_G, "n", (rawget(_G, "n") or 0) + 1)', "n"),
        ("", "setmetatable(_G, {}) n = (n or 0) + 1", "n"),
        ("is_first = true", "if is_first then is_first = nil end", "is_first"),
        ("function check() check = function() end end", "pcall(check)", "check"),
        ("slurm.seen = {}", "table.insert(slurm.seen, uid)", "slurm.seen"),
        (PATH + 'local quota = require("quota")', "quota.add(uid)", "jobs"),
        (PATH, 'require("quota").add(uid)', "jobs"),
        ('local quota = dofile("/etc/slurm/quota.lua")', "quota.add(uid)", "jobs"),
        ("", APPEND + 'for _ in io.lines("/tmp/jobs") do end', "/tmp/jobs"),
        ("", 'os.execute("echo x >> /tmp/jobs") io.popen("cat /tmp/jobs"):read("*a")', "/tmp/jobs"),
        ("", 'os.execute("test -e /tmp/mark || touch /tmp/mark")', "/tmp/mark"),
        (
            'local path = "/etc/slurm/count.txt"',
            'local n = io.open(path):read("*n") local f = io.open(path, "w") f:write(n + 1) f:close()',
            "/etc/slurm/count.txt",
        ),
    ],
)
def test_kept_state_makes_every_job_uncertain(tmp_path, top_level, body, name, lua):
    doubts = doubts_of_jobs(tmp_path, top_level, body, lua)
    assert [f"keeps `{name}" in text for text in doubts] == [True] * len(ROWS)


@pytest.mark.parametrize(
    ("top_level", "body", "in_modify", "is_kept"),
    [
        ("local updates = 0", "desc.comment = updates", "updates = updates + 1", True),
        ("updates = 0", "desc.comment = updates", "updates = updates + 1", True),
        ("local updates = {}", "desc.comment = updates[uid] or 0", "updates[job.user_id] = 1", True),
        ("local updates = 0", "", "updates = updates + 1", False),
        ("local user", "user = uid desc.comment = user", "user = job.user_id", False),
    ],
)
def test_a_value_that_only_updates_change_counts_if_submissions_read_it(
    tmp_path, top_level, body, in_modify, is_kept
):
    doubts = doubts_of_jobs(tmp_path, top_level, body, in_modify=in_modify)
    assert ["keeps `" in text for text in doubts] == [is_kept] * len(ROWS)


def test_a_coroutine_makes_every_job_uncertain(tmp_path):
    counter = "local count = coroutine.wrap(function() for n = 1, 99 do coroutine.yield(n) end end)"
    assert all("coroutine" in text for text in doubts_of_jobs(tmp_path, counter, "count()"))


@pytest.mark.parametrize("lua", ["5.1", "5.4"])
@pytest.mark.parametrize(
    ("top_level", "body"),
    [
        ("local limits = { a = { 1 }, nan = 0 / 0 } limits.all = limits", "local n = limits.a[1]"),
        ("", "local words = {} table.insert(words, uid) table.sort(words)"),
        ("", "words = {} table.insert(words, uid) tasks = desc.num_tasks slurm.log_info('%d', tasks)"),
        ("local words", "words = {} table.insert(words, uid)"),
        (PATH, 'require("rules").limit(1) require("cjson").encode({ 1 }) require("posix").getpid()'),
        ("", 'dofile("/etc/slurm/quota.lua").add(uid) local n = math.floor(os.time())'),
        ("setmetatable(_G, {})", "local n = math.floor(1.5)"),
        ("", APPEND),
        ("", 'os.execute("mkdir -p /tmp/logs; echo x >> /tmp/logs/jobs")'),
        ("", 'io.open("/etc/slurm/count.txt"):read("*a")'),
        ("", 'os.execute("echo x > /tmp/out") io.open("/tmp/out"):read("*a")'),
        ("", 'local path = os.tmpname() io.open(path, "w"):close() io.open(path):close() os.remove(path)'),
    ],
)
def test_constants_temporary_values_and_logs_leave_the_result_certain(tmp_path, top_level, body, lua):
    assert doubts_of_jobs(tmp_path, top_level, body, lua) == [""] * len(ROWS)
