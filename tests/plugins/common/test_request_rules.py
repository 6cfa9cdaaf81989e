"""Each kind of mistake is reported at the right line, and the corrected script has no such finding."""

import pytest
from msgspec.structs import replace

from tests.plugins.common.sample_site import TESTS, Site, cli_filter, job_submit, jobcomp
from workbench.engine.loading.loader import open_path
from workbench.engine.simulation import simulate
from workbench.findings import lint
from workbench.plugins import KINDS

REPORTS = TESTS / "conformance" / "reports"
STEPS = (
    "sbatch -H -A a --comment=b --gres=gpu:1 -t 5 -o %j.out job.sh",
    "sbatch -H job.sh",
    "scontrol release 1",
    {"until_idle": True},
)


def lint_findings(file, source):
    kind = next(kind for kind in KINDS if kind.declaration.script == file)
    return lint(file, source, kind.declaration, rules=kind.rules)


@pytest.mark.parametrize(
    ("case", "rule", "line", "cause", "by_lint"),
    [
        ("bb-missing-hooks", "lua-error", 1, "slurm_bb_test_data_in", None),
        ("bb-nil-second-return", "non-numeric-return", 5, "second result", True),
        ("booking-without-job", "global-leak", 9, "never became a job", False),
        ("broken-reload", "old-script", 6, "will fail at its next start", None),
        ("cli-error-fails-open", "lua-error", 3, "ACCEPTED", True),
        ("cli-gres-prefix", "wrong-parameters", 4, '"gres/gpu:1"', True),
        ("cli-unset-values", "unset-marker", 6, 'is then "0", not nil', True),
        ("execute-status", "lua-version", 5, "true or nil", True),
        ("misspelled-field", "unknown-name", 6, "user_name", True),
        ("modify-sees-changes-only", "unset-marker", 3, "job_rec.time_limit", True),
        ("nil-log-argument", "lua-error", 3, "`job.account` was nil", True),
        ("slow-call-ghost-job", "controller-stall", 3, "Slurm still created job 1", True),
        ("task-count-not-derived", "unset-marker", 3, "--ntasks-per-node", True),
        ("unknown-error-constant", "unknown-name", 5, "ACCEPTED", True),
        ("unwritable-field", "write-dropped", 4, "alloc_sid", True),
    ],
)
def test_each_report_names_its_cause(case, rule, line, cause, by_lint):
    """`by_lint` is None if the mistake is in a later edit of the script."""
    setup = open_path(REPORTS / case)
    found = [
        problem
        for problem in simulate(setup).findings
        if (problem.rule, problem.line) == (rule, line) and cause in str(problem)
    ]
    assert len(found) == 1
    if by_lint:
        assert (rule, line) in [
            (problem.rule, problem.line)
            for problem in lint_findings(found[0].file, setup.files[found[0].file])
        ]


RUN, BOTH = ("run",), ("run", "lint")
MISTAKES = [
    (
        job_submit,
        "format-string",
        BOTH,
        'slurm.log_info("to " .. (job.std_out or ""))',
        'slurm.log_info("to %s", job.std_out or "")',
    ),
    (
        job_submit,
        "global-leak",
        BOTH,
        "if job.comment then note = job.comment end job.extra = note or 0",
        "note = job.comment job.extra = note or 0",
    ),
    (
        job_submit,
        "unset-marker",
        BOTH,
        "if job.begin_time == nil then job.begin_time = 1 end",
        "if job.begin_time == 0 then job.begin_time = 1 end",
    ),
    (
        job_submit,
        "unset-marker",
        BOTH,
        "if job.cpus_per_task == slurm.NO_VAL then return 1 end",
        "if job.cpus_per_task == slurm.NO_VAL16 then return 1 end",
    ),
    (
        job_submit,
        "wrong-parameters",
        BOTH,
        'if job.gres == "gpu:1" then return 1 end',
        'if job.gres == "gres/gpu:1" then return 1 end',
    ),
    (
        job_submit,
        "wrong-parameters",
        BOTH,
        'print((job.gres or ""):match("gres:gpu:(%d+)"))',
        'print((job.gres or ""):match("gres[:/]gpu:(%d+)"))',
    ),
    (
        job_submit,
        "wrong-parameters",
        BOTH,
        'print((job.gres or ""):match("([^:]+)") == "gpu")',
        'print((job.gres or ""):match("gpu:(%d+)"))',
    ),
    (
        job_submit,
        "proxy-listed",
        BOTH,
        "for _, part in ipairs(parts) do print(part.name) end",
        "for _, part in pairs(parts) do print(part.name) end",
    ),
    (job_submit, "proxy-listed", BOTH, "print(#slurm.jobs)", "print(next(slurm.jobs))"),
    (
        job_submit,
        "value-refused",
        BOTH,
        "print(parts.main.flag_default and 1)",
        "print(parts.main.flag_default == 1)",
    ),
    (job_submit, "value-refused", RUN, "job.nice = 100", "job.nice = slurm.NICE_OFFSET + 100"),
    (
        job_submit,
        "value-refused",
        RUN,
        "job.pn_min_memory = slurm.NO_VAL64",
        "job.cpus_per_task = slurm.NO_VAL16",
    ),
    (
        job_submit,
        "unset-marker",
        BOTH,
        "print(job.num_tasks > 2 * 64)",
        "print(job.num_tasks > slurm.NO_VAL16 * 1024)",
    ),
    (
        job_submit,
        "wrong-parameters",
        BOTH,
        'for it in (job.gres or ""):gmatch("[^,]+") do print(it:sub(1, 3) == "gpu") end',
        'for it in (job.gres or ""):gmatch("[^,]+") do print(it:find("gpu")) end',
    ),
    (job_submit, "lua-error", BOTH, "job.comment = nil", 'job.comment = ""'),
    (job_submit, "lua-error", BOTH, 'job.extra = "for " .. job.account', 'job.extra = "for " .. job.name'),
    (job_submit, "write-dropped", RUN, 'job[("user_ID"):lower()] = 0', 'job[("QOS"):lower()] = 0'),
    (job_submit, "write-dropped", RUN, "job.environment = {}", "job.environment.A = 1"),
    (
        job_submit,
        "stale-record",
        RUN,
        "first = first or job print(first.name)",
        "first = first or {name = 1} print(first.name)",
    ),
    (
        job_submit,
        "stale-record",
        RUN,
        "main = main or parts.main print(main.name)",
        "main = parts.main print(main.name)",
    ),
    (
        cli_filter,
        "value-refused",
        BOTH,
        'options.mem = 1000 / 2 .. "M"',
        'options.mem = math.floor(1000 / 2) .. "M"',
    ),
    (cli_filter, "value-refused", RUN, "local n = 2 ^ 1 options.ntasks = n", "options.ntasks = 2"),
    (cli_filter, "value-refused", RUN, 'options.hold = "unset"', 'options.hold = "set"'),
    (
        cli_filter,
        "unset-marker",
        BOTH,
        "if options.exclusive then return 1 end",
        'if options.exclusive ~= "unset" then return 1 end',
    ),
    (
        cli_filter,
        "wrong-parameters",
        BOTH,
        "if options.ntasks == 1 then return 1 end",
        'if options.ntasks == "1" then return 1 end',
    ),
    (cli_filter, "unknown-name", BOTH, "print(options.job_name)", 'print(options["job-name"])'),
    (cli_filter, "write-dropped", RUN, "options.quiet = 1", 'options.qos = "a"'),
    (jobcomp, "wrong-parameters", BOTH, "print(rec.job_state == 3)", "print(rec.job_state % 256 == 3)"),
    (jobcomp, "write-dropped", BOTH, 'rec.comment = "a"', 'rec.admin_comment = "a"'),
]


@pytest.mark.parametrize(
    ("kind", "rule", "ways", "wrong", "right"), MISTAKES, ids=[row[3] for row in MISTAKES]
)
def test_a_mistake_is_reported_and_its_correction_is_not(kind, rule, ways, wrong, right):
    def found(body):
        name, source = kind(body)
        by_lint = [(problem.rule, problem.line) for problem in lint_findings(f"{name}.lua", source.encode())]
        return {"run": Site((name, source), *STEPS).findings, "lint": by_lint}

    mistakes = found(wrong)
    assert [way for way in ways if (rule, 1) not in mistakes[way]] == []
    assert found(right) == {"run": [], "lint": []}


@pytest.mark.parametrize(
    ("body", "leaks"),
    [
        ("local n = used[uid] or 0\nif n >= 1 then return 1 end\nused[uid] = n + 1", True),
        (
            'used[uid] = (used[uid] or 0) + 1\nif job.name == "job.sh" and job.comment then return 1 end',
            False,
        ),
    ],
)
def test_a_counter_is_reported_only_if_it_causes_a_rejection(body, leaks):
    steps = ("sbatch --test-only job.sh", "sbatch --comment=a job.sh")
    assert Site(job_submit(body, top="local used = {}"), *steps).findings == [("global-leak", 3)] * leaks


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("bb-nil-second-return", "SUCCESS, problem", 'SUCCESS, problem or ""'),
        ("booking-without-job", "booked >= 2", 'job.name == "never"'),
        ("cli-error-fails-open", '#options["constraint"]', '#(options["constraint"] or "")'),
        ("cli-gres-prefix", "^gpu", "^gres/gpu"),
        ("cli-unset-values", "~= nil", '~= "0"'),
        ("execute-status", "status ~= 0", "status ~= 0 and status ~= true"),
        ("misspelled-field", "job.username", "job.user_name"),
        (
            "modify-sees-changes-only",
            "job.time_limit > 60",
            "job.time_limit ~= slurm.NO_VAL and job.time_limit > 60",
        ),
        ("nil-log-argument", "job.account", "tostring(job.account)"),
        ("slow-call-ghost-job", "sleep 15", "true"),
        (
            "task-count-not-derived",
            "job.num_tasks > 2",
            "job.num_tasks ~= slurm.NO_VAL and job.num_tasks > 2",
        ),
        ("unknown-error-constant", "ESLURM_NAME_TOO_LONG", "ERROR"),
        ("unwritable-field", "job.alloc_sid", "job.admin_comment"),
    ],
)
def test_a_corrected_script_has_no_finding(case, old, new):
    setup = open_path(REPORTS / case, slurm="26.11")
    (file,) = (name for name in setup.files if name.endswith(".lua"))
    source = setup.files[file].replace(old.encode(), new.encode())
    assert simulate(replace(setup, files={**setup.files, file: source})).findings == []
    assert lint_findings(file, source) == []


@pytest.mark.parametrize(
    ("body", "leaks"),
    [
        ("if job.comment then kept = job.comment end", True),
        ("kept = nil if job.comment then kept = job.comment end", False),
        ("if job.comment then kept = job.comment else kept = 0 end", False),
        ("if not kept then kept = job.alloc_node end", False),
        ("kept = (kept or 0) + job.min_cpus", False),
    ],
)
def test_a_top_level_local_also_leaks_between_jobs(body, leaks):
    assert Site(job_submit(f"{body}\nprint(kept)", top="local kept")).findings == [("global-leak", 2)] * leaks
