"""The parser for all shell text: the command lines of scripts, and batch scripts.

Simple commands are parsed completely. For compound commands and bash extensions, the parser only finds
where they end and which simple commands they contain.
"""

import re
from functools import lru_cache

from workbench.host.shell.syntax import (
    KEYWORDS,
    AndOrList,
    CompoundCommand,
    Pipeline,
    Redirection,
    ShellScript,
    SimpleCommand,
    Word,
    WordPart,
)

_WORD_END = r"(?![^ \t\n|&;<>()])"
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_LINE = re.compile(r"([^\n]*)\n?")
_COMMAND_END = re.compile(r"[&|;\n)]|\Z")
_COMMAND_END_IN_BASH = re.compile(r"&(?!>)|[|;\n)]|\Z")
_AND_OR = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)(&?)")
_SEPARATOR = re.compile(r"&|;(?![;&])")
_REDIRECTION = re.compile(r"([0-9]{0,9})(<<[-<]?|<[&>]|>[>&|]|[<>](?!\())|&>>?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=", re.ASCII)
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*|[?$])|\{([A-Za-z_]\w*)\})", re.ASCII)
_UNQUOTED = re.compile(r"""[^ \t\n|&;<>()`$'"\\]+""")
_SINGLE_QUOTED = re.compile(r"'([^']*)'")
_DOUBLE_QUOTED = re.compile(r"""[^"`$\\]+|\\([$`"\\\n])|\\|\$(?![\w({@*#!-])""")
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*)`", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\((?!\()|[<>]\(")
# Bash's $'...', or a special parameter such as $1.
_OTHER_DOLLAR = re.compile(r"\$(?:'(?:[^'\\]|\\.)*'|[0-9@*#!-]?)", re.DOTALL)
_ARITHMETIC = re.compile(r"\(\((?:[^()]|\([^()]*\))*\)\)")
_FUNCTION = re.compile(r"function[ \t]+([\w:.-]+)(?:[ \t]*\([ \t]*\))?|([\w:.-]+)[ \t]*\([ \t]*\)")
_OPENER = re.compile(rf"\(|(?:if|while|until|for|select|case|\{{|\[\[){_WORD_END}")
_CLOSER = re.compile(rf"\)|;;&?|;&|(?:then|elif|else|fi|do|done|esac|\}}){_WORD_END}")
_DO = re.compile(rf"do{_WORD_END}")
_ESAC = re.compile(rf"esac{_WORD_END}")
_LAST_WORD = {"(": ")", "{": "}", "if": "fi"}  # The loops end with "done".
_INNER_WORDS = ("then", "elif", "else", "do")


class _ShellSyntaxError(Exception):
    pass


@lru_cache(maxsize=32)  # Every node and task runs the same few lines. Callers must not change the result.
def parse(text: str, is_bash: bool = True) -> ShellScript:
    """Parse any text. A syntax error is recorded in the result, not raised.

    Only bash has the redirection `&>`. Other shells read it as `&` followed by `>`.
    """
    return _Parser(text, is_bash).parse()


def depends_on_bash_redirection(text: str) -> bool:
    """Return whether the text has a `&>`, which makes dash start a command in the background."""
    return "&>" in text and len(parse(text, False).commands) != len(parse(text).commands)


class _Parser:
    def __init__(self, text: str, is_bash: bool = True) -> None:
        self._command_end = _COMMAND_END_IN_BASH if is_bash else _COMMAND_END
        self._text = text
        self._position = 0
        self._script = ShellScript()
        self._open_here_documents: list[Redirection] = []  # Their text starts on the next line.

    def parse(self) -> ShellScript:
        script = self._script
        while self._skip_lines():
            start = self._position
            try:
                chain = self._chain()
            except (_ShellSyntaxError, RecursionError):
                script.needs_real_shell = True
                if script.error_at is None:
                    script.error_at = start
                self._position = max(self._position, start + 1)  # Continue, to collect the later commands.
            else:
                if script.error_at is None:
                    script.chains.append(chain)
        return script

    def _chain(self) -> AndOrList:
        chain = AndOrList(start=self._position)
        chain.pipelines.append(self._pipeline(after=""))
        while operator := self._consume(_AND_OR):
            self._skip_lines()
            chain.pipelines.append(self._pipeline(after=operator[0]))
        chain.source = self._text[chain.start : self._position]
        separator = self._consume(_SEPARATOR)
        chain.background = separator is not None and separator[0] == "&"
        self._script.has_background |= chain.background
        return chain

    def _pipeline(self, after: str) -> Pipeline:
        pipeline = Pipeline(after, negated=self._consume_text("! "), commands=[self._command()])
        while pipe := self._consume(_PIPE):
            self._script.needs_real_shell |= bool(pipe[1])
            self._skip_lines()
            pipeline.commands.append(self._command())
        return pipeline

    def _command(self) -> SimpleCommand | CompoundCommand:
        self._consume(_BLANKS)
        start, function_name = self._position, ""
        if self._consume(_CLOSER):
            raise _ShellSyntaxError
        if self._consume(_ARITHMETIC):
            keyword = "(("
        elif opener := self._consume(_OPENER):
            keyword = opener[0]
            self._compound_body(keyword)
        elif function := self._consume(_FUNCTION):
            keyword, function_name = "function", function[1] or function[2]
            self._skip_lines()
            self._command()
        else:
            return self._simple_command()
        self._script.needs_real_shell = True
        self._consume(_BLANKS)
        redirections: list[Redirection] = []
        while found := self._redirections():
            redirections += found
            self._consume(_BLANKS)
        source = self._text[start : self._position]
        return CompoundCommand(start, source, keyword, function_name, redirections)

    def _compound_body(self, keyword: str) -> None:
        if keyword == "[[":
            self._skip_past("]]")
        elif keyword == "case":
            self._case_body()
        else:
            if keyword in ("for", "select"):
                self._loop_header()
            while (closer := self._commands_until_closer()) in _INNER_WORDS:
                pass
            if closer != _LAST_WORD.get(keyword, "done"):
                raise _ShellSyntaxError

    def _commands_until_closer(self) -> str:
        """Read commands up to a word such as `then` or `done`, and return that word."""
        while self._skip_lines():
            if closer := self._consume(_CLOSER):
                return closer[0]
            self._chain()
        raise _ShellSyntaxError

    def _loop_header(self) -> None:
        while self._skip_lines() and not self._looking_at(_DO):
            if not (self._consume(_ARITHMETIC) or self._consume_text(";")):
                self._word()

    def _case_body(self) -> None:
        for _ in ("the subject", "in"):
            self._skip_lines()
            self._word()
        while self._skip_lines():
            if self._consume(_ESAC):
                return
            self._consume_text("(")
            self._skip_past(")")
            if self._commands_until_closer() == "esac":
                return
        raise _ShellSyntaxError

    def _simple_command(self) -> SimpleCommand:
        command, collected = SimpleCommand(self._position), self._script.commands
        collected.append(command)
        first_substituted = len(collected)
        while not self._looking_at(self._command_end):
            if redirections := self._redirections():
                command.redirections += redirections
            elif not command.words and (assignment := self._consume(_ASSIGNMENT)):
                command.assignments.append((assignment[1], self._word_parts()))
            else:
                offset = self._position - command.start
                command.words.append(self._word())
                command.word_starts.append(offset)
            if not command.source:  # A shell counts the lines up to the end of the first word.
                command.line_number = self._text.count("\n", 0, self._position) + 1
            command.source = self._text[command.start : self._position]
            self._consume(_BLANKS)
        if not command.source:
            raise _ShellSyntaxError
        command.substituted = collected[first_substituted:]
        if command.name in KEYWORDS or (command.name == "exec" and len(command.words) == 1):
            self._script.needs_real_shell = True
        return command

    def _redirections(self) -> list[Redirection]:
        """Read one redirection if there is one. Bash's `&>` is returned as two."""
        found = self._consume(_REDIRECTION)
        if not found:
            return []
        self._consume(_BLANKS)
        # In `>2>f`, the shell reads the second `2` as a descriptor, so the first file name is missing.
        self._script.needs_real_shell |= self._looking_at(_REDIRECTION)
        number, operator, target = found[1], found[2], self._word()
        if not operator:
            return [Redirection(1, found[0][1:], target), Redirection(2, ">&", [WordPart("1", quoted=False)])]
        redirection = Redirection(int(number) if number else int(operator[0] == ">"), operator, target)
        if operator in ("<<", "<<-"):
            self._open_here_documents.append(redirection)
        if operator == "<":
            is_simple = number in ("", "0")
        else:
            to_stream = operator == ">&" and target[0].text in ("1", "2")
            is_simple = number in ("", "1", "2") and (operator in (">", ">>") or to_stream)
        self._script.needs_real_shell |= not is_simple
        return [redirection]

    def _word(self) -> Word:
        word = self._word_parts()
        if not word:
            raise _ShellSyntaxError
        return word

    def _word_parts(self) -> Word:
        word: Word = []
        if self._consume_text("~"):
            self._script.needs_real_shell = True
            word.append(WordPart("~", quoted=False, kind="expansion"))
        while parts := self._next_parts():
            word += parts
        return word

    def _next_parts(self) -> Word:
        """Read the next plain text, quoted string or expansion. Return nothing at the end of a word."""
        if unquoted := self._consume(_UNQUOTED):
            return [WordPart(unquoted[0], quoted=False)]
        if quoted := self._consume(_SINGLE_QUOTED):
            return [WordPart(quoted[1], quoted=True)]
        if self._consume_text("\\"):
            self._position += 1
            return [
                WordPart((self._text[self._position - 1 : self._position] or "\\").strip("\n"), quoted=True)
            ]
        if self._consume_text('"'):
            return self._double_quoted()
        return [part] if (part := self._expansion(quoted=False)) else []

    def _double_quoted(self) -> Word:
        word = [WordPart("", quoted=True)]
        while not self._consume_text('"'):
            if not self._looking_at(_VARIABLE) and (text := self._consume(_DOUBLE_QUOTED)):
                word.append(WordPart(text[1].strip("\n") if text[1] else text[0], quoted=True))
            elif part := self._expansion(quoted=True):
                word.append(part)
            else:
                raise _ShellSyntaxError
        return word

    def _expansion(self, quoted: bool) -> WordPart | None:
        start = self._position
        if variable := self._consume(_VARIABLE):
            return WordPart(variable[1] or variable[2], quoted, kind="variable")
        if self._consume(_SUBSTITUTION):
            if self._commands_until_closer() != ")":
                raise _ShellSyntaxError
        elif backquoted := self._consume(_BACKQUOTED):
            inner = _Parser(re.sub(r"\\([`\\$])", r"\1", backquoted[1])).parse()
            self._script.commands += inner.commands
            self._script.has_background |= inner.has_background
        elif self._consume_text("${"):
            self._skip_past("}")
        elif self._consume_text("$(") or (self._text[start - 1 : start] == "=" and self._consume_text("(")):
            self._skip_past(")")  # This is arithmetic, or a bash array.
        elif not self._consume(_OTHER_DOLLAR):
            return None
        self._script.needs_real_shell = True
        return WordPart(self._text[start : self._position], quoted, kind="expansion")

    def _skip_past(self, closer: str) -> None:
        """Move past the closing bracket, ignoring those that are quoted or nested."""
        while not self._consume_text(closer):
            if self._position >= len(self._text):
                raise _ShellSyntaxError
            if closer == ")" and self._consume_text("("):
                self._skip_past(")")
            elif self._text[self._position] not in "'\"\\$`" or not self._next_parts():
                self._position += 1

    def _skip_lines(self) -> bool:
        """Move past blanks, comments, line breaks and here-documents. Return whether any text is left."""
        while self._consume(_BLANKS) and self._consume_text("\n"):
            while self._open_here_documents:
                self._read_here_document(self._open_here_documents.pop(0))
        return self._position < len(self._text)

    def _read_here_document(self, redirection: Redirection) -> None:
        delimiter = "".join(part.text for part in redirection.target)
        indentation = "\t" if redirection.operator == "<<-" else ""
        start = end = self._position
        while (line := self._consume(_LINE)) and line[0] and line[1].lstrip(indentation) != delimiter:
            end = self._position
        self._script.here_documents.append(self._text[start:end])

    def _looking_at(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self._text, self._position) is not None

    def _consume(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self._text, self._position)
        if found:
            self._position = found.end()
        return found

    def _consume_text(self, text: str) -> bool:
        found = self._text.startswith(text, self._position)
        if found:
            self._position += len(text)
        return found
