"""The set of rules that is used for every plugin kind."""

from workbench.findings.rule import RuleSet
from workbench.findings.rules import (
    delays,
    failures,
    fields,
    float_ids,
    hooks,
    injection,
    names,
    observations,
    process_death,
    releases,
    results,
    shared_state,
    uncalled_hooks,
    unset_values,
)

COMMON_RULES = RuleSet(
    events=(
        failures.LuaErrorRule,
        failures.RequeueLoopRule,
        process_death.ProcessDeathRule,
        delays.DelayRule,
        results.ReturnValueRule,
        shared_state.GlobalVariableRule,
        shared_state.TopLevelVariableRule,
        observations.ObservationRule,
        releases.ReleaseNoteRule,
        uncalled_hooks.UncalledHooksRule,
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
        unset_values.unchecked_unset_values,
        unset_values.nil_in_list,
        float_ids.float_ids_as_text,
    ),
    lint_only=(
        hooks.missing_hooks,
        results.literal_return_values,
        injection.missing_format_arguments,
        process_death.exit_calls,
        process_death.guards_on_globals,
    ),
)
