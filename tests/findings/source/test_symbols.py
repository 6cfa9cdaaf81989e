"""In these sources, `@` stands before each occurrence of one symbol, whose name is `x`."""

import pytest

from workbench.findings.source.rename import renamed_texts, uses_to_rename
from workbench.findings.source.symbols import ProjectSymbols
from workbench.lua.compilation.compiler import lupa_module
from workbench.util.bundled import SAMPLES
from workbench.util.problems import BadInput

RESERVED = ("print", "slurm_job_submit")


def read(marked):
    files = {"main.lua": marked} if isinstance(marked, str) else marked
    symbols = ProjectSymbols({file: text.replace("@", "") for file, text in files.items()})
    uses = [
        symbols.use_at(file, number, len(line[:column].replace("@", "")))
        for file, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for column, character in enumerate(line)
        if character == "@"
    ]
    return files, symbols, uses


@pytest.mark.parametrize(
    "marked",
    [
        "local @x = 1; do local x = @x; print(x) end; print(@x)",
        "local @x = x; print(@x, t.x, {x = @x, [@x] = 1}, 'x') -- x",
        "local x; local function @x() return @x() end",
        "local @x; local x = function() return @x end; return x",
        "local x; repeat local @x = x until @x; print(x)",
        "for @x = x, x do print(@x) end; print(x)",
        "for _, @x in pairs(x) do print(@x) end",
        "local x; function f(@x, ...) return @x end; return x",
        "if a then local @x; f(@x) elseif x then f(x) else f(x) end",
        "local @x <const> = 'é😀'; print('é😀', @x)",
        "local x; goto @x; ::@x::; f(function() ::x:: goto x end)",
        "function @x() end; _G.@x(); _G['@x'](); local x = @x",
        "local t, u = {@x = 1}, {x = 2}; local v = t; print(v.@x, t['@x'], u.x, string.x)",
        "local M = {}; function M:@x() return self:@x() end; M:@x()",
        {
            "main.lua": "local m = require('lib.util'); m.@x(); require('lib.util').@x()",
            "lib/util.lua": "local M = {}; function M.@x() end; return M",
            "other.lua": "local M = {}; function M.x() end; return M",
        },
        {"a.lua": "require 'site'; @x()", "b.lua": "dofile('/etc/slurm/site.lua'); @x()",
         "site.lua": "function @x() end", "separate.lua": "function x() end"},
    ],
)  # fmt: skip
def test_references_and_rename_cover_exactly_one_symbol(marked):
    files, symbols, uses = read(marked)
    expected = {file: text.replace("@x", "renamed") for file, text in files.items() if "@" in text}
    for use in uses:
        assert symbols.references(use) == uses
        assert renamed_texts(symbols, use, "renamed", RESERVED) == expected


@pytest.mark.parametrize(
    ("marked", "new_name", "reason"),
    [
        ("local y; local @x; print(y)", "y", "confused"),
        ("local @x; do local y; print(x) end", "y", "confused"),
        ("local @x; print(x)", "print", "confused"),
        ("@x = 1; y = 2", "y", "confused"),
        ("@x = 1; local y; print(x)", "y", "confused"),
        ("local @x; function t:f() return x end", "self", "confused"),
        ("local t = {@x = 1, y = 2}", "y", "confused"),
        ("local @x", "end", "not a valid name"),
        ("local @x", "é", "not a valid name"),
        ("@x = 1", "print", "already uses"),
        ("function @slurm_job_submit() end", "y", "Slurm or Lua uses"),
        ("function t:f() return @self end", "y", "Lua gives it"),
        ("f(@x)", "y", "no definition"),
        ("local @x = 1; if x then", "y", "syntax error"),
        ("@x = 1; print(_G[name])", "y", "any global"),
        ("function f(job) job.@x = 1 end", "y", "outside the project"),
        ("local t = {@x = 1}; local function f(u) return u.x end", "y", "may be the same field"),
        ("local t = {@x = 1}; print(t[key])", "y", "computed key"),
        ({"a.lua": "@x = 1; require(name)", "b.lua": "print(x)"}, "y", "which file"),
    ],
)
def test_a_rename_that_could_change_the_meaning_is_refused(marked, new_name, reason):
    _, symbols, [use] = read(marked)
    with pytest.raises(BadInput, match=reason):
        renamed_texts(symbols, use, new_name, RESERVED)


def test_a_definition_is_found_through_a_module_that_exports_a_local():
    _, symbols, [use, function] = read(
        {"main.lua": "local m = require('m')\nm.@x()", "lib/m.lua": "local function @x() end\nreturn {x = x}"}
    )
    assert symbols.definitions(use) == [function]
    assert symbols.module_at("main.lua", 1, 19) == "lib/m.lua"


def test_renaming_any_local_of_a_sample_leaves_its_bytecode_unchanged():
    compile_stripped = (
        lupa_module("5.4")
        .LuaRuntime(encoding=None)
        .eval(b"function(source) return string.dump(assert(load(source)), true) end")
    )
    text = (SAMPLES / "site-tools" / "hres.lua").read_text()
    symbols = ProjectSymbols({"hres.lua": text})
    declarations = [use for use in symbols.files["hres.lua"].uses if use.declaration is use]
    assert len(declarations) > 20
    for use in declarations:
        [renamed] = renamed_texts(symbols, use, "renamed", ()).values()
        assert renamed.count("renamed") == len(uses_to_rename(symbols, use, ()))
        assert compile_stripped(renamed.encode()) == compile_stripped(text.encode())
