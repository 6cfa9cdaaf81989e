"""The `options` argument of cli_filter hooks."""

from workbench.commands.invocation import CommandExit
from workbench.commands.submit.parsed_options import EARLY_OPTIONS, ParsedOptions
from workbench.lua.runtime.values import LuaValue
from workbench.plugins.cli_filter.hooks import BY_NAME, PRE_SUBMIT
from workbench.plugins.common.call_scope import CallScope
from workbench.util.problems import RuleId

_NAMES = tuple(field.name for field in PRE_SUBMIT.params[0].fields)


class OptionsProxy:
    """Lets a script read and write a command's options, and reports writes that do not work."""

    def __init__(self, options: ParsedOptions, scope: CallScope) -> None:
        self._options, self._scope = options, scope
        self.proxy = scope.proxy("options", self.get, lambda: _NAMES, self._set)

    def values(self) -> dict[str, object]:
        return {name: self.get(name) for name in self._options.given}

    def get(self, name: str) -> object:
        match name:
            case "type":
                return self._options.command
            case "argv":
                return self._options.argv_for_filters
            case "spank" | "spank_job_env":
                return []
        return self._options.text(name)

    def _set(self, name: str, value: LuaValue) -> None:
        text, before, accepted = value.check_text(-1), self.get(name), False
        try:
            if self._options.can_set(name):
                accepted = self._write(name, text)
            else:
                self._report_ignored(name)
        finally:
            self._scope.note_write(name, before, None if accepted else value)

    def _write(self, name: str, text: str) -> bool:
        try:
            if self._options.write(name, text):
                self._check_flag_value(name, text)
                return True
        except CommandExit:
            self._report_invalid(name, text, "The command exits with status 1.")
            raise
        self._report_invalid(
            name, text, "The command prints an error and submits the job without that option."
        )
        return False

    def _check_flag_value(self, name: str, text: str) -> None:
        if (
            self.get(name) == "set"
            and not BY_NAME[name].value
            and text.lower() in ("unset", "no", "false", "0")
        ):
            message = (
                f'Assigning "{text}" turns `--{name}` on, because any string enables an option that takes '
                "no value."
            )
            self._scope.report(
                RuleId.VALUE_REFUSED, message, "A script cannot turn this option off. Reject the job instead."
            )

    def _report_invalid(self, name: str, text: str, consequence: str) -> None:
        whole, point, fraction = text.partition(".")
        is_float = point and whole.isdecimal() and fraction[:1].isdecimal()
        self._scope.report(
            RuleId.VALUE_REFUSED,
            f"Slurm cannot parse {self._scope.lua_repr(text[:80])} as a value of `--{name}`. {consequence}",
            'A float is converted to a string with a decimal point. Use `string.format("%d", '
            "math.floor(number))`."
            if is_float
            else "Assign the value as a user would type it on the command line.",
        )

    def _report_ignored(self, name: str) -> None:
        command = self._options.command
        if name not in BY_NAME or not self._options.release.has_name("options", name):
            self._scope.note_unknown_write("options", name)
        elif name in EARLY_OPTIONS and self._options.early_pass_done:
            # Report nothing if slurm_cli_setup_defaults already made the same write in the early pass.
            if name not in self._options.given or name in self._options.typed:
                message = (
                    f"sbatch ignores this write, because it reads `--{name}` only in its first pass over "
                    "the options."
                )
                self._scope.report(RuleId.WRITE_DROPPED, message, "Set it in slurm_cli_setup_defaults.")
        else:
            message = f"{command} does not have the option `--{name}`, so it ignores this write."
            self._scope.report(RuleId.WRITE_DROPPED, message, "Check `options.type` first.", "note")
