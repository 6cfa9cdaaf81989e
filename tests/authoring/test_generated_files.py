import lupa.lua54
import pytest

from tests.authoring.refresh_docs import stale_pages
from workbench.authoring.editor_definitions import lua_definitions
from workbench.authoring.manual_tables import refresh_tables
from workbench.plugins import KINDS
from workbench.slurm.declarations import Field, Hook, PluginDeclaration

JOB = Field("job", "table", "The job.", (Field("limit", "number", "A | B.", unset="NO_VAL"),), "record")
TOY = PluginDeclaration(
    "toy", "toy/lua", "toy.lua", (Hook("start", (JOB,), "At the start.", "slurmd", "node", "node"),)
)


def test_the_manuals_tables_are_current():
    assert not list(stale_pages()), "Run `python -m tests.authoring.refresh_docs`."


def test_only_the_marked_block_is_replaced():
    page = refresh_tables("before\n<!-- generated: fields toy -->\nold\n<!-- end -->\nafter\n", [TOY])
    assert page.startswith("before\n<!-- generated: fields toy -->\n| Name |")
    assert page.endswith(
        "| `job.limit` | `number` | A \\| B. `slurm.NO_VAL` if not given. |\n<!-- end -->\nafter\n"
    )


def test_definitions_give_each_parameter_its_class():
    text = lua_definitions(TOY)
    assert "---@class toy.job\n---@field limit number # A | B." in text
    assert "---@param job toy.job # The job.\n---@return any code\nfunction start(job) end" in text


@pytest.mark.parametrize(
    "declaration", [kind.declaration for kind in KINDS], ids=lambda declaration: declaration.kind
)
def test_definitions_are_lua_that_defines_every_hook(declaration):
    lua = lupa.lua54.LuaRuntime()
    lua.execute(lua_definitions(declaration))
    assert [lua.eval(f"type({hook.name})") for hook in declaration.hooks] == ["function"] * len(
        declaration.hooks
    )
