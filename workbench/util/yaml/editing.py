"""Changes YAML text without moving its lines, so that findings keep their line numbers."""

from itertools import takewhile

from workbench.util.yaml.libyaml import events, parse


def append_to_list(text: str, item: str) -> str:
    """Add an item in flow style to a valid document that is a list with at least one item."""
    document = list(takewhile(lambda event: not isinstance(event, events.DocumentEndEvent), parse(text)))
    start, last_item_end, end = document[2], document[-2].end_mark, document[-1].start_mark
    mark = last_item_end if start.flow_style else end
    offset = sum(map(len, text.splitlines(keepends=True)[: mark.line])) + mark.column
    added = f", {item}" if start.flow_style else f"\n{' ' * start.end_mark.column}- {item}\n"
    return text[:offset] + added + text[offset:]
