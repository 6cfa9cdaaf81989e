"""A line that depends on a version, and the helpers that the searches for such lines share."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from tree_sitter import Node

from workbench.findings.context import lua_sources
from workbench.findings.source import syntax
from workbench.findings.source.facts import ScriptFacts, SourceSite
from workbench.findings.source.reader import analyse_script
from workbench.plugins.kind import PluginKind
from workbench.slurm.releases import Behaviour
from workbench.trace.events import Place
from workbench.upgrade.versions import Upgrade, Versions, VersionStep

# How sure it is that a line stops working, from the most to the least:
# - "breaks": The source alone shows it.
# - "likely": The line has a pattern or string that treats the two versions differently.
# - "possible": The line reads a value that changes, so only a run can tell.
# - "handled": The script tests for the difference, so it was probably written for both versions.
# - "optional": The script tests for a name that only the new version has, and uses it on purpose.
Certainty = Literal["breaks", "likely", "possible", "handled", "optional"]


class VersionDependency(NamedTuple):
    """A line of a script that depends on something that one step of the upgrade changes."""

    place: Place
    step: VersionStep
    certainty: Certainty
    message: str
    fix: str
    name: str = ""  # The field, option or parameter whose value changes, if there is one.
    behaviour: Behaviour | None = None
    hook: str = ""  # Empty if the line is not known to belong to one hook.


class ScriptPair:
    """One script, analysed for the versions before and after the upgrade."""

    def __init__(self, kind: PluginKind, file: str, files: Mapping[str, bytes], upgrade: Upgrade) -> None:
        self.kind, self.file, self.files, self.upgrade = kind, file, files, upgrade
        self.old, self.new = self.facts(upgrade.old), self.facts(upgrade.new)

    def facts(self, versions: Versions) -> ScriptFacts:
        declaration = self.kind.declaration.for_release(versions.release)
        return analyse_script(self.file, dict(lua_sources(self.file, self.files)), declaration, versions.lua)

    def step_of(self, behaviour: Behaviour) -> VersionStep | None:
        """Return the step that changes a behaviour, if it concerns this kind of script."""
        is_affected = behaviour.value.affects_kind(self.kind.declaration.kind)
        return self.upgrade.step_of(behaviour) if is_affected else None

    def on_behaviour(
        self,
        behaviour: Behaviour,
        site: SourceSite,
        certainty: Certainty,
        lead: str,
        name: str = "",
        hook: str = "",
    ) -> Iterator[VersionDependency]:
        """Yield the dependency of a line on a behaviour, if the upgrade changes that behaviour."""
        if step := self.step_of(behaviour):
            message = f"{lead} {step.describe(behaviour)}"
            yield VersionDependency(
                place_of(site), step, certainty, message, behaviour.value.fix, name, behaviour, hook
            )

    @property
    def kept_variables(self) -> list[SourceSite]:
        """The assignments in hooks to variables that outlive the call."""
        in_hooks = (access for access in self.old.accesses if access.hook and access.written)
        of_globals = [access.site for access in in_hooks if access.base.library == "_G"]
        return [use.site for use in self.old.variable_uses if use.writes] + of_globals

    @cached_property
    def sites(self) -> list[SourceSite]:
        """Every node in the script and in the modules that it loads."""
        found = []
        for file, source in self.old.sources.items():
            nodes = [syntax.parse(source)]
            while nodes:
                found.append(SourceSite(file, node := nodes.pop()))
                nodes += reversed(syntax.named_children(node))
        return found


def place_of(site: SourceSite) -> Place:
    return Place(site.file, site.line)


def enclosing(node: Node) -> Iterator[Node]:
    """Yield the expressions around a node, from the inside, and then its statement."""
    while node.parent and node.parent.type not in ("block", "chunk"):
        node = node.parent
        yield node


def enclosing_calls(node: Node) -> list[str]:
    calls = (outer for outer in (node, *enclosing(node)) if outer.type == "function_call")
    return [syntax.text(syntax.child_field(call, "name")) for call in calls]


def is_logged(node: Node) -> bool:
    """Return whether an expression is part of a line for the log, which no user or program receives."""
    return any(re.search(r"log(?!_user)|debug", name) for name in enclosing_calls(node))


def is_tested(node: Node) -> bool:
    """Return whether an expression is tested for nil, or is the alternative to another one."""
    parent = node.parent
    while parent and parent.type == "parenthesized_expression":
        parent = parent.parent
    if parent is None:
        return False
    if parent.type == "binary_expression":
        operator = syntax.child_field(parent, "operator").type
        return operator in ("and", "or") or any(child.type == "nil" for child in parent.children)
    return parent.type in ("if_statement", "elseif_statement") or parent.children[0].type == "not"
