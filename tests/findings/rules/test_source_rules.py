"""Each mistake is paired with a similar script that is correct, and has no `--!` mark."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.findings.scripts import HOOKS, gate, hres, lint_gate, lint_hres, marked, places
from workbench.util.bundled import SAMPLES

EACH_LAYER = "for _, layer in ipairs(layers) do\n{}\nend".format
NAMES = ", ".join(f'"{name.removeprefix("hres_")}"' for name in HOOKS)

HRES_CASES = {
    "false": hres(prerun='return false, "no device" --! non-numeric-return'),
    "nil-why": hres(prolog='return nil, "why" --! non-numeric-return'),
    "word": hres(prolog='return "failed" --! non-numeric-return'),
    "through-helper": hres("function no() return false end --! non-numeric-return", prolog="return no()"),
    "helper-only": hres("function no() return false end", prolog="return no() and 0 or slurm.ERROR"),
    "nothing": hres(prolog="return", prerun="return nil", epilog="return true", create='return "0"'),
    "code-and-remark": hres(prerun='return slurm.ERROR, "no device"'),
    "table-payload": hres(prerun="local p = {}\nreturn slurm.SUCCESS, p --! payload-dropped"),
    "text-payload": hres(prerun="return slurm.SUCCESS, slurm.to_json({})"),
    "node-payload": hres(prolog="return slurm.SUCCESS, job.nodes --! payload-dropped"),
    "field": hres(prolog='print(job.username or "?") --! unknown-name'),
    "field-of-item": hres(prolog="for _, l in ipairs(prep.layers) do\nprint(l.used) --! unknown-name\nend"),
    "field-in-helper": hres("function who(j) return j.uid end --! unknown-name", prolog="who(job)"),
    "list-by-name": hres(create="print(layers.rack1) --! unknown-name"),
    "optional": hres(prolog="if prep.payload then print(prep.config.any, prep.plugin_args.any) end"),
    "fallback": hres(prolog="print(job.user_name or job.username)"),
    "any-table": hres("function id(t) return t.job_id or t.name end", prolog="id(job)\nid(prep)"),
    "shadowed": hres(prolog="local job = {id = 1}\nprint(job.id)"),
    "own-field": hres(prolog="job.tag = 1\nprint(job.tag)"),
    "kept-in-ctx": hres(create="ctx.handle = 1 --! write-dropped"),
    "payload-assigned": hres(prerun='prep.payload = "x" --! write-dropped'),
    "default-filled-in": hres(prolog='prep.config.x = prep.config.x or "a"\nprint(prep.config.x)'),
    "disable-in-create": hres(create="layers[1].disable_layer = true --! write-dropped"),
    "total": hres(maintenance=EACH_LAYER("layer.total = 0 --! write-dropped")),
    "flags": hres(maintenance=EACH_LAYER("layer.down = layer.used > 1\nlayer.disable_layer = layer.down")),
    "new-entry": hres(maintenance="layers[1] = {disable_layer = true}"),
    "zero-is-true": hres(maintenance=EACH_LAYER("layer.disable_layer = 0 --! value-refused")),
    "down-read": hres(maintenance=EACH_LAYER("print(layer.down) --! unknown-name")),
    "down-cleared": hres(maintenance=EACH_LAYER("layer.down = layer.used > 1 --! write-dropped")),
    "down-set": hres(maintenance="layers[1].down = true\nreturn slurm.ESLURM_HRES_MAINTENANCE_DOWN"),
    "down-code": hres(maintenance="return slurm.ESLURM_HRES_MAINTENANCE_DOWN --! result-ignored"),
    "sorted": hres(maintenance="table.sort(layers, print) --! write-dropped\nlayers[1].down = true"),
    "env-listed": hres(task="for name in pairs(env) do print(name) end --! env-misuse"),
    "env-set": hres(task='env.TOKEN = "x" --! env-misuse\nprint(env.TOKEN)'),
    "env-rank": hres(task="print(env.SLURM_PROCID) --! env-misuse"),
    "env-read": hres(task="print(env.HOME, env[prep.config.name])"),
    "code-name": hres(prerun="return slurm.ESLURM_HRES_REMOTE_FAILURE --! unknown-name"),
    "code-of-another-kind": hres(prerun="return slurm.SLURM_BB_BUSY --! unknown-name"),
    "feature-test": hres(prerun="if slurm.user_msg then slurm.user_msg('x') end\nreturn slurm.EAGAIN or 11"),
    "own-slurm-name": hres("slurm.mine = 1", prerun="print(slurm.mine)"),
    "log-user": hres(prerun='slurm.log_user("no") --! lua-error'),
    "bare-constant": hres(prerun="return SUCCESS --! unknown-name"),
    "library-slip": hres(prerun='string.formt("x") --! unknown-name'),
    "local-too-late": hres("function a() b() end --! unknown-name\nlocal function b() end", prerun="a()"),
    "counter": hres(prerun="count = (count or 0) + 1\nif DEBUG then print(DEBUG) end"),
    "swapped": hres("function hres_node_job_prolog(job, prep) --! wrong-parameters\nprint(job.job_id)\nend"),
    "with-ctx": hres("function hres_node_job_epilog(ctx, job, prep) end --! wrong-parameters"),
    "extra": hres("function hres_destroy_context(ctx, more) print(#more) end --! wrong-parameters"),
    "extra-tested": hres("function hres_destroy_context(ctx, job) print(job and job.job_id) end"),
    "dumped-after": hres("function dump(t) for k in pairs(t) do end end", create="ctx.x = 1\ndump(ctx)"),
    "renamed": hres("function hres_node_job_prolog(p, j) print(j.job_id, p.name) end"),
    "fewer": hres("function hres_controller_job_prerun(_, job) end\nfunction hres_maintenance(...) end"),
    "one-for-all": hres("function nop(ctx, job) end\nhres_node_job_prolog, hres_maintenance = nop, nop"),
    "misspelt-optional": hres("function hres_validate_arg(ctx, args) end --! unknown-name"),
    "helper-with-prefix": hres("function hres_node_prolog() end", prolog="hres_node_prolog()"),
    "local-hook": hres("local function hres_validate_args() end --! unknown-name"),
    "by-loop": f'for _, name in ipairs({{{NAMES}}}) do _G["hres_" .. name] = function() end end',
    "by-loop-one-short": 'for _, n in ipairs({"maintenance"}) do _G["hres_" .. n] = print end --! lua-error',
    "by-unknown-names": f'for name in ([[{NAMES}]]):gmatch("[%w_]+") do _G["hres_" .. name] = print end',
    "by-unseen-module": 'require("site_hooks")',
    "status-as-number": hres(prolog='if os.execute("x") ~= 0 then return -1 end --! lua-version'),
    "status-either-way": hres(prolog='local s = os.execute("x")\nif s == true or s == 0 then return 0 end'),
    "named-global": hres("local global = 1", prolog="print(global, job.id) --! unknown-name"),
}
GATE_CASES = {
    "quantity": gate("if job.time_limit > 60 then return -1 end --! unset-marker"),
    "default-by-or": gate("local cpus = job.cpus_per_task or 1 --! unset-marker"),
    "nil": gate("if job.time_limit == nil then return -1 end --! unset-marker"),
    "wrong-width": gate("if job.cpus_per_task == slurm.NO_VAL then return -1 end --! unset-marker"),
    "zero": gate("if job.begin_time == slurm.NO_VAL then return -1 end --! unset-marker"),
    "checked": gate("if job.time_limit ~= slurm.NO_VAL and job.time_limit > 60 then return -1 end"),
    "checked-by-number": gate("if job.cpus_per_task < 65534 then print(job.cpus_per_task * 2) end"),
    "checked-by-helper": gate(
        "if given(job.time_limit) then print(job.time_limit / 60) end",
        "local function given(n) return n ~= nil and n ~= slurm.NO_VAL end",
    ),
    "clamped": gate("if job.time_limit == nil or job.time_limit > 60 then job.time_limit = 60 end"),
    "zero-checked": gate("if job.begin_time == nil or job.begin_time == 0 then return -1 end"),
    "read-only": gate('job.user_name = "x" --! write-dropped\nprint(job.user_name)'),
    "writable": gate('job.name = "x"\nslurm.log_user("renamed")'),
    "listed": gate("for key in pairs(job) do print(key) end --! proxy-listed"),
    "older": gate("", status="function slurm_gate_status(...) end --! wrong-parameters"),
    "no-result": gate("").replace("return slurm.SUCCESS\nend", "end --! non-numeric-return"),
    "true": gate("if uid == 0 then return true end --! non-numeric-return"),
    "every-arm-returns": gate("").replace("return slurm.SUCCESS", "if uid then return 0 else error() end"),
}


@pytest.mark.parametrize("source", HRES_CASES.values(), ids=HRES_CASES)
def test_lint_reports_exactly_the_marked_hres_findings(source):
    assert places(lint_hres(source)) == marked(source)


@pytest.mark.parametrize("source", GATE_CASES.values(), ids=GATE_CASES)
def test_a_kind_known_only_by_its_declaration(source):
    assert places(lint_gate(source)) == marked(source)


@pytest.mark.parametrize(
    ("body", "failing"),
    [
        ("local n <const> = 1", ["5.1", "5.3"]),
        ("print(7 // 2, 1 << 2)", ["5.1"]),
        ("goto done ::done::", ["5.1"]),
        ("print(unpack({}))", ["5.3", "5.4"]),
        ("print(table.unpack({}))", ["5.1"]),
        ("local unpack = unpack or table.unpack\nprint(unpack({}))", []),
        ('if _VERSION == "Lua 5.1" then loadstring("") end', []),
        ('if os.execute("true") then return 0 end', ["5.1"]),
        ("if true then fi", ["5.1", "5.3", "5.4"]),
    ],
)
def test_findings_depend_on_the_lua_version(body, failing):
    assert [lua for lua in ("5.1", "5.3", "5.4") if lint_hres(hres(prolog=body), lua)] == failing


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (hres(prolog="print(job.username)"), "`user_name`"),
        (hres(prolog="return slurm.ESLURM_HRES_REMOTE_FAILURE"), "`slurm.ESLURM_HRES_REMOTE_FAIL`"),
        (hres(prolog="return SUCCESS"), "`slurm.SUCCESS`"),
        (hres(prerun='return false, "no device"'), 'The payload is "no device"'),
        (hres("function hres_validate_arg() end"), "`hres_validate_args`"),
        (hres().replace("hres_maintenance", "other"), "function hres_maintenance(ctx, layers)"),
    ],
)
def test_a_finding_says_what_was_meant(source, said):
    [problem] = lint_hres(source)
    assert said in str(problem)


def test_a_changed_hook_names_the_release():
    [changed] = lint_gate(gate("", status="function slurm_gate_status(...) end"))
    [missing] = lint_gate(gate("", status=""))
    assert "before Slurm 23.02" in changed.message
    assert "was added in Slurm 21.08" in missing.fix


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff", "#!/usr/bin/lua "])
def test_other_spellings_of_a_file_read_alike(start, ending):
    source = hres("-- Größe", prolog="print(job.id) --! unknown-name")
    spelt = start + source.replace("\n", "\n" if start.startswith("#") else ending)
    assert places(lint_hres(spelt)) == marked(source)


@pytest.mark.parametrize(
    "source",
    [
        hres(prolog="local n = 1" + " + 1" * 5000),
        hres("".join(f"function f{n}(x) f{n + 1}(x .. 1) f{n + 1}(x .. 2) f{n}(x) end\n" for n in range(40))
             + "function f40() end", prolog="f0(job.nodes)"),
        hres("x = 1\n" * 200_000),
    ],
    ids=["deep", "recursive", "huge"],
)  # fmt: skip
def test_complex_scripts_get_no_false_finding(source):
    assert lint_hres(source) == []


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data())
def test_any_edit_of_a_script_is_linted_within_its_lines(data):
    lines = (SAMPLES / "device-reservation" / "hres.lua").read_text().splitlines()
    source, target = (data.draw(st.integers(0, len(lines) - 1)) for _ in range(2))
    lines[target] = lines[source]
    assert all(1 <= problem.line <= len(lines) for problem in lint_hres("\n".join(lines)))
