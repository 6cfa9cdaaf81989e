"""hres/lua: scripts that manage hierarchical resources."""

from msgspec.structs import replace

from workbench.plugins.hres.default_project import default_project, default_steps, files_for_steps
from workbench.plugins.hres.exposed_secrets import ExposedSecretRule, secrets_in_literal_payloads
from workbench.plugins.hres.hooks import DECLARATION, scripts
from workbench.plugins.hres.plugin import HresPlugin
from workbench.plugins.hres.rules import RULES
from workbench.plugins.kind import PluginKind

_RULES = replace(
    RULES, events=(*RULES.events, ExposedSecretRule), source=(*RULES.source, secrets_in_literal_payloads)
)

KIND = PluginKind(
    DECLARATION,
    scripts,
    plugin=HresPlugin,
    rules=_RULES,
    default_project=default_project,
    default_steps=default_steps,
    files_for_steps=files_for_steps,
    enabled_by="Add a resource with a `plugin` section to resources.yaml, and set its `path` to the script.",
)
