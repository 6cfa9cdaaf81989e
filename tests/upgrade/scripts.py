"""For each change that a script can meet: a script that it breaks, and one that works on both versions.

In a broken script, `--!` marks the line that the report must name.
"""

from typing import NamedTuple

from workbench.plugins import KINDS


class Case(NamedTuple):
    kind: str
    old: str  # A release, with a Lua version after a slash if it is not 5.4.
    new: str
    changed_in: str
    broken: str
    portable: str


def script(kind, hook, body, top="", params=None, without=()):
    """Return a script in which one hook has this body, and every other hook does nothing."""
    hooks = {h.name: h for k in KINDS if k.declaration.kind == kind for h in k.declaration.hooks}
    params = ", ".join(param.name for param in hooks[hook].params) if params is None else params
    mark = " --!" * params.endswith("!")
    lines = [top, f"function {hook}({params.rstrip('!')}){mark}", body, "return slurm.SUCCESS", "end"]
    lines += [f"function {name}() return slurm.SUCCESS end" for name in hooks if name not in (hook, *without)]
    return "\n".join([*lines, ""])


def _cases_of(kind, hook):
    def case(old, new, changed_in, broken, portable, top=""):
        return Case(
            kind, old, new, changed_in, script(kind, hook, broken, top), script(kind, hook, portable, top)
        )

    return case


submit = _cases_of("job_submit", "slurm_job_submit")
modify = _cases_of("job_submit", "slurm_job_modify")
cli = _cases_of("cli_filter", "slurm_cli_pre_submit")
jobcomp = _cases_of("jobcomp", "slurm_jobcomp_log_record")
pre_run = _cases_of("burst_buffer", "slurm_bb_pre_run")
prerun = _cases_of("hres", "hres_controller_job_prerun")

REJECT = "then return slurm.ERROR end"
RARE = "if job_desc.work_dir == '/rare' then\n{}\nend"  # No generated request reaches this.
RECORD = "local f = io.open('/tmp/jobs.log', 'a')\nf:write(text, '\\n')\nf:close()"
STATUS = "slurm_bb_get_status"
POLLS = ("slurm_bb_test_data_in", "slurm_bb_test_data_out")


def count_gpus(field, pattern, mark=""):
    return f"local n = string.match({field} or '', '{pattern}') {mark}\nif n and tonumber(n) > 2 {REJECT}"


def gpu_case(make, field, old, new, changed_in, pattern):
    return make(
        old, new, changed_in, count_gpus(field, pattern, "--!"), count_gpus(field, "gres[:/]gpu[:=](%d+)")
    )


CASES = {
    "error-name-arrives": submit(
        "22.05",
        "23.11",
        "Slurm 23.02",
        "if job_desc.qos == 'long' then\nreturn slurm.ESLURM_INVALID_QOS --!\nend",
        "if job_desc.qos == 'long' then return slurm.ESLURM_INVALID_QOS or slurm.ERROR end",
    ),
    "error-name-goes": submit(
        "24.11",
        "26.11",
        "Slurm 25.11",
        RARE.format("return slurm.ESLURM_INVALID_KNL --!"),
        "if job_desc.qos == 'long' then return slurm.ESLURM_INVALID_KNL or slurm.ERROR end",
    ),
    "error-name-in-downgrade": submit(
        "24.11",
        "22.05",
        "Slurm 23.02",
        "if not job_desc.qos then\nreturn slurm.ESLURM_INVALID_QOS --!\nend",
        "if not job_desc.qos then return slurm.ESLURM_INVALID_QOS or slurm.ERROR end",
    ),
    "function-in-downgrade": submit(
        "26.11",
        "25.05",
        "Slurm 26.05",
        "slurm.log_info('%s', slurm.to_json({1})) --!",
        "if slurm.to_json then slurm.log_info('%s', slurm.to_json({1})) end",
    ),
    "field-goes": submit(
        "23.02",
        "25.11",
        "Slurm 24.05",
        RARE.format("if job_desc.power_flags > 0 --!\n" + REJECT),
        f"if (job_desc.power_flags or 0) > 0 {REJECT}",
    ),
    "num-tasks": submit(
        "22.05",
        "23.02",
        "Slurm 23.02",
        f"local tasks = job_desc.num_tasks --!\nif tasks ~= slurm.NO_VAL and tasks > 100 {REJECT}",
        "local tasks = job_desc.num_tasks\n"
        "if tasks == slurm.NO_VAL and job_desc.ntasks_per_node ~= slurm.NO_VAL16 then\n"
        "tasks = job_desc.ntasks_per_node * job_desc.min_nodes end\n"
        f"if tasks ~= slurm.NO_VAL and tasks > 100 {REJECT}",
    ),
    "modify-message-in-downgrade": modify(
        "23.02",
        "22.05",
        "Slurm 23.02",
        "slurm.log_user('Ask the help desk.') --!\ndo return slurm.ERROR end",
        "do return slurm.ESLURM_ACCESS_DENIED end",
    ),
    "update-group": modify(
        "22.05",
        "24.05",
        "Slurm 23.02",
        f"if job_desc.group_id ~= slurm.NO_VAL --!\n{REJECT}",
        f"if job_rec.group_id == 0 {REJECT}",
    ),
    "update-max-nodes": modify(
        "22.05",
        "23.02",
        "Slurm 23.02",
        f"if job_desc.max_nodes ~= slurm.NO_VAL --!\n{REJECT}",
        f"if job_desc.min_nodes ~= slurm.NO_VAL {REJECT}",
    ),
    "update-segment": modify(
        "25.11",
        "26.11",
        "Slurm 26.11",
        f"if job_desc.segment_size ~= 0 --!\n{REJECT}",
        f"if job_desc.segment_size ~= 0 and job_desc.segment_size ~= slurm.NO_VAL16 {REJECT}",
    ),
    "argv": submit(
        "22.05",
        "23.02",
        "Slurm 23.02",
        f"if job_desc.argc > 1 --!\n{REJECT}",
        f"if job_desc.argv and job_desc.argv[1] == 'forbidden' {REJECT}",
    ),
    "gres-prefix": gpu_case(
        submit, "job_desc.tres_per_node", "23.02", "25.11", "Slurm 23.11", "gres:gpu:(%d+)"
    ),
    "gres-prefix-in-downgrade": gpu_case(
        submit, "job_desc.gres", "24.11", "23.02", "Slurm 23.11", "gres/gpu:(%d+)"
    ),
    "gres-prefix-not-reached": submit(
        "23.02",
        "24.05",
        "Slurm 23.11",
        RARE.format(
            "for item in (job_desc.gres or ''):gmatch('[^,]+') do\n"
            f"if item:sub(1, 8) == 'gres:gpu' --!\n{REJECT} end"
        ),
        f"local g = job_desc.gres or ''\nif g:find('gres:gpu') or g:find('gres/gpu') {REJECT}",
    ),
    "gres-prefix-removed": submit(
        "23.02",
        "24.05",
        "Slurm 23.11",
        f"local g = (job_desc.gres or ''):gsub('^gres:', '') --!\nif g == 'gpu:4' {REJECT}",
        "local g = (job_desc.gres or ''):gsub('^gres/', 'gres:')\n"
        "slurm.log_info('%s', tostring(job_desc.gres))\n"
        f"if g:match('^gres:gpu:4') {REJECT}",
    ),
    "gres-both-prefixes-but-colon": submit(
        "23.02",
        "24.11",
        "Slurm 24.05",
        "local t = job_desc.tres_per_task or ''\n"
        f"if t:match('gres:gpu:(%d+)') or t:match('gres/gpu:(%d+)') --!\n{REJECT}",
        "local t = job_desc.tres_per_task or ''\n"
        f"if t:match('gres:gpu:(%d+)') or t:match('gres/gpu[:=](%d+)') {REJECT}",
    ),
    "gres-pattern-starts-to-match": gpu_case(
        submit, "job_desc.gres", "23.02", "24.11", "Slurm 23.11", "gres/gpu:(%d+)"
    ),
    "new-field": submit(
        "24.05",
        "25.11",
        "Slurm 24.11",
        "job_desc.comment = tostring(job_desc.assoc_qos) --!",
        "if job_desc.assoc_qos then job_desc.comment = job_desc.assoc_qos end",
    ),
    "gres-slash-replaced": submit(
        "23.02",
        "24.11",
        "Slurm 23.11",
        f"if job_desc.gres == 'gres:gpu:4' --!\n{REJECT}",
        f"if (job_desc.gres or ''):gsub('/', ':') == 'gres:gpu:4' {REJECT}",
    ),
    "gres-optional-separators": submit(
        "23.02",
        "24.11",
        "Slurm 23.11",
        count_gpus("job_desc.tres_per_job", "^gres%:gpu%:(%d+)", "--!"),
        count_gpus("job_desc.tres_per_job", "^gres:?/?gpu:(%d+)"),
    ),
    "nil-joined-in-rare-branch": submit(
        "25.11",
        "26.05",
        "Slurm 26.05",
        RARE.format("slurm.log_user('%s', 'QOS ' .. job_desc.qos) --!"),
        RARE.format("slurm.log_user('%s', 'QOS ' .. (job_desc.qos or 'none'))"),
    ),
    "gres-written": submit(
        "23.02",
        "24.11",
        "Slurm 23.11",
        "if job_desc.partition == 'gpu' then\njob_desc.tres_per_node = 'gres:gpu:1' --!\nend",
        "if job_desc.partition == 'gpu' and not job_desc.gres then job_desc.gres = 'gpu:1' end",
    ),
    "cpus-in-tres-per-task": submit(
        "23.02",
        "25.11",
        "Slurm 23.11",
        "if job_desc.tres_per_task then --!\njob_desc.partition = 'gpu' end",
        "if (job_desc.tres_per_task or ''):find('gpu') then job_desc.partition = 'gpu' end",
    ),
    "tres-bind": submit(
        "23.02",
        "23.11",
        "Slurm 23.11",
        f"if job_desc.tres_bind --!\n{REJECT}",
        f"if (job_desc.tres_bind or ''):find('closest') {REJECT}",
    ),
    "tres-per-task-equals": gpu_case(
        submit, "job_desc.tres_per_task", "23.02", "25.11", "Slurm 24.05", "gpu:(%d+)"
    ),
    "globals-at-reconfigure": submit(
        "23.02",
        "24.11",
        "Slurm 23.11",
        f"count = count + 1 --!\nif count > 100 {REJECT}",
        "limit = limit or tonumber(io.popen('echo 90'):read('*l'))\n"
        "count = count + 1\nslurm.log_info('job number %d', count)\n"
        f"if job_desc.time_limit == limit {REJECT}",
        top="count = 0",
    ),
    "first-job-after-reconfigure": submit(
        "23.02",
        "23.11",
        "Slurm 23.11",
        "if not seen[submit_uid] then job_desc.comment = 'first' end\nseen[submit_uid] = true --!",
        "seen[submit_uid] = seen[submit_uid] or 'user'\njob_desc.comment = seen[submit_uid]",
        top="local seen = {}",
    ),
    "min-nodes": submit(
        "23.02",
        "24.11",
        "Slurm 23.11",
        "if job_desc.min_nodes == slurm.NO_VAL then --!\njob_desc.comment = 'any size' end",
        "if job_desc.min_nodes == slurm.NO_VAL and job_desc.ntasks_per_node == slurm.NO_VAL16 then\n"
        "job_desc.comment = 'any size' end",
    ),
    "gpus-per-task-variable": submit(
        "23.02",
        "23.11",
        "Slurm 23.11",
        f"if job_desc.environment.SLURM_GPUS_PER_TASK --!\n{REJECT}",
        f"if (job_desc.tres_per_task or ''):find('gpu') {REJECT}",
    ),
    "min-cpus": submit(
        "23.11",
        "24.11",
        "Slurm 24.05",
        f"if job_desc.min_cpus == 4 --!\n{REJECT}",
        f"if not job_desc.cpus_per_tres and job_desc.min_cpus == 4 {REJECT}",
    ),
    "assoc-qos-crash": submit(
        "25.11",
        "24.11",
        "Slurm 25.05",
        "slurm.log_info('%s', job_desc.assoc_qos or 'none') --!",
        "if job_desc.default_qos then slurm.log_info('%s', job_desc.assoc_qos or 'none') end",
    ),
    "crash-of-a-release-in-between": submit(
        "24.05",
        "26.05",
        "Slurm 26.05",
        "local allowed = job_desc.assoc_qos\nlocal is_high = job_desc.qos:find('high') --!",
        "local allowed = job_desc.assoc_qos\nlocal is_high = (job_desc.qos or ''):find('high')",
    ),
    "job-name-variable": submit(
        "23.11",
        "25.05",
        "Slurm 24.11",
        "job_desc.comment = job_desc.environment.SLURM_JOB_NAME or 'none' --!",
        "job_desc.comment = job_desc.environment.SLURM_JOB_NAME or job_desc.name",
    ),
    "lua-error-rejects": submit(
        "24.11",
        "26.11",
        "Slurm 26.05",
        "slurm.log_info('%s', 'account ' .. job_desc.account) --!",
        "pcall(function() slurm.log_info('%s', 'account ' .. job_desc.account) end)",
    ),
    "lua-error-not-reached": submit(
        "25.11",
        "26.05",
        "Slurm 26.05",
        RARE.format("slurm.log_warning('rare') --!"),
        RARE.format("slurm.log_info('rare')"),
    ),
    "lua-error-accepts-in-downgrade": submit(
        "26.05",
        "25.11",
        "Slurm 26.05",
        "assert(job_desc.account, 'Give an account.') --!",
        "if not job_desc.account then slurm.log_user('Give an account.') return slurm.ERROR end",
    ),
    "cli-uid": cli(
        "22.05",
        "24.11",
        "Slurm 23.02",
        f"if options.uid ~= '1000' --!\n{REJECT}",
        f"if io.popen('id -u'):read('*l') ~= '1000' {REJECT}",
    ),
    "cli-pty": cli(
        "22.05",
        "23.02",
        "Slurm 23.02",
        f"if options.type == 'srun' and options.pty == 'set' --!\n{REJECT}",
        f"if options.type == 'srun' and options.pty ~= nil and options.pty ~= 'unset' {REJECT}",
    ),
    "cli-slurmd-debug": cli(
        "22.05",
        "23.02",
        "Slurm 23.02",
        f"if options.type == 'srun' and options['slurmd-debug'] ~= 'quiet' --!\n{REJECT}",
        f"if options['slurmd-debug'] == 'debug' {REJECT}",
    ),
    "cli-time": cli(
        "23.02",
        "25.11",
        "Slurm 23.11",
        "if options.time == '2982616-04:14:00' then --!\noptions.time = '10' end",
        "if options.time == nil or options.time == '2982616-04:14:00' then options.time = '10' end",
    ),
    "cli-gres": gpu_case(cli, "options.gres", "23.02", "24.11", "Slurm 23.11", "gres:gpu:(%d+)"),
    "cli-get-user-env": cli(
        "24.11",
        "25.11",
        "Slurm 25.05",
        f"if options['get-user-env'] --!\n{REJECT}",
        f"local given = options['get-user-env']\nif given == '0' or given == 'set' {REJECT}",
    ),
    "cli-log-user": cli(
        "24.11",
        "26.11",
        "Slurm 25.11",
        "if slurm.log_user then slurm.log_user('Hello.') end --!\noptions.comment = 'seen'",
        "slurm.log_info('Hello.')\noptions.comment = 'seen'",
    ),
    "jobcomp-std-out": jobcomp(
        "24.11",
        "26.11",
        "Slurm 25.11",
        f"local text = job_rec.std_out and 'own file' or 'default' --!\n{RECORD}",
        f"local text = (job_rec.std_out or 'slurm-'):find('^slurm%-') and 'default' or 'own file'\n{RECORD}",
    ),
    "jobcomp-priority": jobcomp(
        "23.02",
        "23.11",
        "Slurm 23.11",
        f"local text = job_rec.priority > 1000 and 'high' or 'low' --!\n{RECORD}",
        f"local text = job_rec.name .. ' ' .. tostring(job_rec.tres_per_node)\n{RECORD}",
    ),
    "jobcomp-max-nodes": jobcomp(
        "25.11",
        "26.05",
        "Slurm 26.05",
        f"local text = job_rec.max_nodes == 0 and 'any' or 'fixed' --!\n{RECORD}",
        f"local text = job_rec.nodes or 'none'\n{RECORD}",
    ),
    "jobcomp-float": jobcomp(
        "24.11/5.1",
        "24.11",
        "Lua 5.4",
        f"local text = 'job ' .. job_rec.job_id --!\n{RECORD}",
        f"local text = string.format('job %d', job_rec.job_id)\n{RECORD}",
    ),
    "bb-required-hooks": Case(
        "burst_buffer",
        "23.02",
        "25.11",
        "Slurm 24.05",
        script("burst_buffer", "slurm_bb_setup", "", top="--!", without=POLLS),
        script("burst_buffer", POLLS[0], "os.execute('echo polled')\nlocal busy = slurm.SLURM_BB_BUSY"),
    ),
    "bb-status-arguments": Case(
        "burst_buffer",
        "22.05",
        "23.11",
        "Slurm 23.02",
        script(
            "burst_buffer",
            STATUS,
            "if ... == 'pools' then return slurm.SUCCESS, 'one pool' end",
            params="...!",
        ),
        script(
            "burst_buffer",
            STATUS,
            "local word = select(slurm.SLURM_SUCCESS and 3 or 1, ...)\n"
            "if word == 'pools' then return slurm.SUCCESS, 'one pool' end",
            params="...",
        ),
    ),
    "bb-arguments-in-downgrade": Case(
        "burst_buffer",
        "23.02",
        "22.05",
        "Slurm 23.02",
        script(
            "burst_buffer",
            "slurm_bb_data_in",
            "slurm.log_info('%s', job_info.name)",
            params="job_id, job_script, uid, gid, job_info!",
        ),
        script(
            "burst_buffer", "slurm_bb_data_in", "slurm.log_info('%s', job_info and job_info.name or job_id)"
        ),
    ),
    "bb-job-info-to-string": pre_run(
        "23.11",
        "25.11",
        "Slurm 24.11",
        "local rc, text = slurm.job_info_to_string(job_info) --!",
        "if slurm.job_info_to_string then slurm.log_info('%s', 'has it') end",
    ),
    "bb-shared": pre_run(
        "25.11",
        "26.11",
        "Slurm 26.05",
        "os.execute('echo ' .. job_info.shared) --!",
        "os.execute('echo ' .. tostring(job_info.shared or job_info.oversubscribe))",
    ),
    "bb-batch-host": pre_run(
        "25.11",
        "26.05",
        "Slurm 26.05",
        "os.execute('echo ' .. job_info.batch_host) --!",
        "os.execute('echo ' .. job_info.nodes)",
    ),
    "bb-print": Case(
        "burst_buffer",
        "24.05",
        "24.11",
        "Slurm 24.11",
        script("burst_buffer", STATUS, "print('asked') --!\ndo return slurm.SUCCESS, 'fine' end"),
        script("burst_buffer", STATUS, "slurm.log_info('asked')\ndo return slurm.SUCCESS, 'fine' end"),
    ),
    "float-in-field": submit(
        "22.05/5.1",
        "25.11",
        "Lua 5.4",
        "local folder = '/scratch/' .. job_desc.user_id --!\njob_desc.comment = folder",
        "slurm.log_info('user ' .. submit_uid)\n"
        "job_desc.comment = string.format('/scratch/%d', job_desc.user_id)",
    ),
    "float-in-command": submit(
        "24.11/5.1",
        "24.11/5.3",
        "Lua 5.3",
        RARE.format("os.execute('id ' .. submit_uid) --!"),
        "os.execute('id ' .. math.floor(submit_uid))",
    ),
    "float-in-message": submit(
        "24.11/5.1",
        "24.11",
        "Lua 5.4",
        "slurm.log_user('Welcome.')\nslurm.log_user('Your id is ' .. submit_uid * 1) --!",
        "slurm.log_user('Your id is %d', submit_uid)",
    ),
    "float-as-key": submit(
        "24.11/5.1",
        "24.11",
        "Lua 5.4",
        f"if banned[tostring(submit_uid)] --!\n{REJECT}",
        f"if banned[string.format('%.0f', submit_uid)] {REJECT}",
        top="local banned = {['1000'] = true}",
    ),
    "unpack": submit(
        "23.02/5.1",
        "24.11",
        "Lua 5.4",
        RARE.format("local a, b = unpack({1, 2}) --!"),
        "local a, b = (table.unpack or unpack)({1, 2})",
    ),
    "percent-d": submit(
        "24.11/5.1",
        "24.11",
        "Lua 5.4",
        "local hours = job_desc.time_limit / 60\n" + RARE.format("slurm.log_user('%d hours', hours) --!"),
        "slurm.log_user('%d hours', math.floor(job_desc.time_limit / 60))",
    ),
    "percent-d-of-product": submit(
        "24.11/5.1",
        "24.11",
        "Lua 5.4",
        "job_desc.comment = string.format('%d', job_desc.time_limit * 1.5) --!",
        "job_desc.comment = string.format('%d', job_desc.time_limit * 2)",
    ),
    "execute-status": submit(
        "24.11/5.1",
        "24.11",
        "Lua 5.4",
        f"if os.execute('true') ~= 0 --!\n{REJECT}",
        f"local status = os.execute('true')\nif status ~= 0 and status ~= true {REJECT}",
    ),
    "invalid-escape": submit(
        "24.11/5.1",
        "24.11",
        "Lua 5.4",
        "local dot = '\\.' --!",
        "local dot = '%.'",
    ),
    "syntax-in-downgrade": submit(
        "24.11",
        "24.11/5.1",
        "Lua 5.4",
        "local half = 5 // 2 --!",
        "local half = math.floor(5 / 2)",
    ),
    "boolean-in-log-in-downgrade": submit(
        "24.11",
        "24.11/5.1",
        "Lua 5.4",
        "slurm.log_info('%s', job_desc.account == nil) --!",
        "slurm.log_info('%s', tostring(job_desc.account == nil))",
    ),
    "hres-loadstring": prerun(
        "26.11/5.1",
        "26.11",
        "Lua 5.4",
        "loadstring('return 1')() --!",
        "local compile = loadstring or load\ncompile('return 1')()",
    ),
}
for _kind in KINDS:
    _name, _hook = _kind.declaration.kind, _kind.declaration.hooks[0].name
    if _name in ("proctrack", "switch", "task"):
        CASES[f"{_name}-getn"] = _cases_of(_name, _hook)(
            "26.11/5.1", "26.11", "Lua 5.4", "local n = table.getn({}) --!", "local n = #{}"
        )
