"""The rules that hold for every plugin kind."""

from workbench.findings import (
    delays,
    evidence,
    failures,
    fields,
    hooks,
    injection,
    markers,
    names,
    results,
    states,
)
from workbench.findings.rule import Rules

COMMON_RULES = Rules(
    events=(
        failures.LuaErrors,
        failures.RequeueLoops,
        delays.Delays,
        results.Results,
        states.Globals,
        states.TopLevelVariables,
        evidence.Evidence,
    ),
    source=(
        hooks.misspelt_hooks,
        hooks.wrong_parameters,
        names.unknown_slurm_names,
        names.unknown_globals,
        names.messages_to_nobody,
        names.execute_status,
        fields.unknown_fields,
        fields.dropped_writes,
        fields.listed_proxies,
        injection.shell_injection,
        injection.format_strings,
        markers.unset_markers,
    ),
    lint_only=(hooks.missing_hooks, results.written_results, injection.missing_format_arguments),
)
