import pytest

from tests.findings.scripts import hres, lint_hres, marked, places

QUOTE = r"""local function quote(text) return "'" .. tostring(text):gsub("'", "'\\''") .. "'" end"""
RUN = "local function run(command) return io.popen(command .. ' 2>&1') end"
SH = "local function sh(format, ...) return os.execute(string.format(format, ...)) end"
HERE = "--! shell-injection"
ARG = "local mode = prep.plugin_args.mode\n"

UNSAFE = {
    "direct": hres(prolog=f'os.execute("ctl " .. prep.plugin_args.mode) {HERE}'),
    "local": hres(prolog=f'{ARG}local line = "ctl " .. (mode or "x")\nio.popen(line) {HERE}'),
    "format": hres(prolog=f'{ARG}os.execute(string.format("ctl %d %s", job.job_id, mode)) {HERE}'),
    "format-method": hres(prolog=f'{ARG}os.execute(("ctl %s"):format(mode:lower())) {HERE}'),
    "percent-q": hres(prolog=f'{ARG}os.execute(string.format("ctl %q", mode)) {HERE}'),
    "bare-quotes": hres(prolog=f"""{ARG}os.execute("ctl '" .. mode .. "'") {HERE}"""),
    "helper": hres(RUN, prolog=f'{ARG}run("a " .. mode) {HERE}\nrun("ls")\nrun("b " .. mode) {HERE}'),
    "helper-builds": hres(f'function set(m)\nos.execute("ctl " .. m) {HERE}\nend', prolog=f"{ARG}set(mode)"),
    "varargs": hres(f"{SH} {HERE}", prolog=f'{ARG}sh("ctl %s", mode)'),
    "list": hres(
        prolog=f'{ARG}local w = {{"ctl"}}\ntable.insert(w, mode)\nos.execute(table.concat(w, " ")) {HERE}'
    ),
    "loop": hres(validate=f'for _, value in pairs(args) do\nos.execute("ctl " .. value) {HERE}\nend'),
    "environment": hres(task=f'os.execute("mkdir " .. env.SCRATCH) {HERE}'),
    "trimmed": hres(prolog=f'{ARG}os.execute("ctl " .. mode:match("^%s*(.-)%s*$"):gsub("%s", "")) {HERE}'),
    "one-arm": hres(prolog=f'{ARG}local c = "ls"\nif mode then c = c .. mode end\nos.execute(c) {HERE}'),
    "pcall": hres(prolog=f'{ARG}pcall(os.execute, "ctl " .. mode) {HERE}'),
    "other-key-checked": hres(
        validate='if not args.shots:match("^%d+$") then return slurm.ERROR end',
        prolog=f'{ARG}os.execute("ctl " .. mode) {HERE}',
    ),
}
SAFE = {
    "quoted": hres(QUOTE, prolog=f'{ARG}os.execute("ctl " .. quote(mode))'),
    "quoted-in-place": hres(
        QUOTE, prolog=f'{ARG}if mode then mode = quote(mode) end\nos.execute("c " .. mode)'
    ),
    "quoted-list": hres(
        QUOTE,
        prolog=f'{ARG}local w = {{"c", mode}}\nfor i = 1, #w do w[i] = quote(w[i]) end\n'
        "os.execute(table.concat(w))",
    ),
    "percent-d": hres(prolog=f'{ARG}os.execute(string.format("ctl %d", mode))'),
    "percent-d-in-helper": hres(SH, prolog=f'{ARG}sh("ctl %s %d", job.nodes, mode)'),
    "tonumber": hres(prolog=f'{ARG}os.execute("ctl " .. (tonumber(mode) or 1))'),
    "narrow-match": hres(prolog=f'{ARG}os.execute("ctl " .. mode:match("[%w_]+"))'),
    "stripped": hres(prolog=f'{ARG}os.execute("ctl " .. mode:gsub("[^%w]", ""))'),
    "guard": hres(
        prolog=f'{ARG}if not mode:match("^%w+$") then return slurm.ERROR end\nos.execute("c " .. mode)'
    ),
    "allow-list": hres(
        "local OK = {fast = true}", prolog=f'{ARG}if OK[mode] then os.execute("c " .. mode) end'
    ),
    "looked-up": hres('local FLAG = {fast = "-f"}', prolog=f'{ARG}os.execute("c " .. FLAG[mode])'),
    "compared": hres(prolog=f'{ARG}if mode == "fast" then os.execute("c " .. mode) end'),
    "validated": hres(
        validate='for _, v in pairs(args) do if v:find("[^%w]") then return slurm.ERROR end end',
        prolog=f'{ARG}os.execute("ctl " .. mode)',
    ),
    "not-the-users": hres(
        prolog='os.execute("ctl " .. job.job_id .. job.nodes .. prep.config.x .. prep.payload)'
    ),
    "set-by-slurm": hres(task='os.execute("ctl " .. env.SLURM_JOB_ID)'),
    "other-arm": hres(
        prolog=f'{ARG}local c = "ls"\nif mode then c = mode; print(c) else os.execute(c) end',
    ),
    "only-logged": hres(RUN, prolog=f'{ARG}slurm.log_info("%s", mode)\nrun("ctl mode")'),
}
FORMATS = {
    "joined": hres(prolog=f'{ARG}slurm.log_info("mode " .. mode) --! format-string'),
    "formatted-twice": hres(prolog=f'{ARG}slurm.log_error(string.format("%s", mode)) --! format-string'),
    "argument": hres(prolog=f'{ARG}slurm.log_info("mode %s", mode)'),
    "escaped": hres(prolog=f'{ARG}slurm.log_info((mode:gsub("%%", "%%%%")))'),
    "no-format": hres(prolog=f'{ARG}slurm.log(0, "mode " .. mode)'),
    "number": hres(prolog='slurm.log_info("job " .. job.job_id)'),
    "too-few": hres(prolog='slurm.log_info("%d on %s", job.job_id) --! lua-error'),
    "literal-percent": hres(prolog='slurm.log_info("%d%% done", 5)'),
}
CASES = UNSAFE | SAFE | FORMATS


@pytest.mark.parametrize("source", CASES.values(), ids=CASES)
def test_user_text_is_tracked_to_the_shell(source):
    assert places(lint_hres(source)) == marked(source)


def test_user_text_is_tracked_into_a_module_of_the_project():
    module = b'local M = {}\nfunction M.set(m)\n  os.execute("ctl " .. m)\nend\nreturn M\n'
    source = hres('local ctl = require("site.ctl")', prolog="ctl.set(prep.plugin_args.mode)")
    [problem] = lint_hres(source, files={"site/ctl.lua": module})
    assert (problem.rule, problem.file, problem.line) == ("shell-injection", "site/ctl.lua", 3)
    assert "prep.plugin_args.mode" in problem.message
