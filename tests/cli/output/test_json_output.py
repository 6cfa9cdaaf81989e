import io
import json
from contextlib import redirect_stdout
from types import SimpleNamespace

from workbench.cli.output.json_output import print_json


class InterruptedStream(io.BytesIO):
    """Like an unbuffered pipe whose writes are interrupted by a signal, it takes only a part of the data."""

    def write(self, data):
        return super().write(data[:5])


def test_partial_writes_lose_no_json():
    stream = InterruptedStream()
    with redirect_stdout(SimpleNamespace(buffer=stream)):
        print_json({"title": "a long enough text", "log": iter(range(20))})
    assert json.loads(stream.getvalue()) == {"title": "a long enough text", "log": list(range(20))}
