"""A command's options as the `options` proxy reads and writes them."""

from workbench.commands.invocation import CommandExit
from workbench.commands.submit.parsed_options import EARLY_OPTIONS, ParsedOptions
from workbench.lua.runtime.values import LuaValue
from workbench.plugins.cli_filter.hooks import BY_NAME, PRE_SUBMIT
from workbench.plugins.common.call_scope import CallScope
from workbench.util.problems import RuleId

_NAMES = tuple(field.name for field in PRE_SUBMIT.params[0].fields)


class OptionsProxy:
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
                return self._options.argv
            case "spank" | "spank_job_env":
                return []
        return self._options.text(name)

    def _set(self, name: str, value: LuaValue) -> None:
        text, before, taken = value.check_text(-1), self.get(name), False
        try:
            if self._options.takes(name):
                taken = self._write(name, text)
            else:
                self._report_ignored(name)
        finally:
            self._scope.note_write(name, before, None if taken else value)

    def _write(self, name: str, text: str) -> bool:
        try:
            if self._options.write(name, text):
                self._check_switch(name, text)
                return True
        except CommandExit:
            self._report_refused(name, text, "The command exits with 1.")
            raise
        self._report_refused(name, text, "The command prints an error, and submits the job without it.")
        return False

    def _check_switch(self, name: str, text: str) -> None:
        if (
            self.get(name) == "set"
            and not BY_NAME[name].value
            and text.lower() in ("unset", "no", "false", "0")
        ):
            message = f'Any text turns `--{name}` on, "{text}" too.'
            self._scope.report(
                RuleId.VALUE_REFUSED, message, "A script cannot turn a switch off: refuse the job."
            )

    def _report_refused(self, name: str, text: str, consequence: str) -> None:
        whole, point, fraction = text.partition(".")
        is_float = point and whole.isdecimal() and fraction[:1].isdecimal()
        self._scope.report(
            RuleId.VALUE_REFUSED,
            f"Slurm cannot read {self._scope.lua_repr(text[:80])} as a value of `--{name}`. {consequence}",
            'A float keeps its point as text. Write `string.format("%d", math.floor(number))`.'
            if is_float
            else "Give the text that a user would type.",
        )

    def _report_ignored(self, name: str) -> None:
        command = self._options.command
        if name not in BY_NAME:
            self._scope.note_unknown_write("options", name)
        elif name in EARLY_OPTIONS and self._options.early_pass_done:
            # slurm_cli_setup_defaults has made the same write in the early pass.
            if name not in self._options.given or name in self._options.typed:
                message = f"sbatch takes `--{name}` only in its early pass, so this write is lost."
                self._scope.report(RuleId.WRITE_DROPPED, message, "Set it in slurm_cli_setup_defaults.")
        else:
            message = f"{command} has no `--{name}`, so it ignores this write."
            self._scope.report(RuleId.WRITE_DROPPED, message, "Test `options.type` first.", "note")
