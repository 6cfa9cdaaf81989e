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
from workbench.findings.rule import RuleSet

COMMON_RULES = RuleSet(
    events=(
        failures.LuaErrorRule,
        failures.RequeueLoopRule,
        delays.DelayRule,
        results.ReturnValueRule,
        states.GlobalVariableRule,
        states.TopLevelVariableRule,
        evidence.ObservationRule,
    ),
    source=(
        hooks.misspelt_hooks,
        hooks.wrong_parameters,
        names.unknown_slurm_names,
        names.unknown_globals,
        names.unsupported_log_user,
        names.execute_status_tests,
        fields.unknown_fields,
        fields.dropped_writes,
        fields.proxy_iterations,
        injection.shell_injection,
        injection.format_strings,
        markers.unset_markers,
    ),
    lint_only=(hooks.missing_hooks, results.literal_return_values, injection.missing_format_arguments),
)
