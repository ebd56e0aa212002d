import subprocess
import sys

import pytest

from workers.judge.plain import as_if_probed
from workers.model.observation import Observation

CHAINED = """
class Refused(Exception): ...
try:
    {}["first"]
except KeyError:
    raise Refused(MESSAGE)
"""


@pytest.mark.parametrize("message", ["", "no: not this", "two\nlines"])
def test_the_last_traceback_is_the_ending_whatever_its_class(message):
    command = [sys.executable, "-c", CHAINED.replace("MESSAGE", repr(message))]
    stderr = subprocess.run(command, capture_output=True, text=True).stderr
    stderr += "[10:11:12] block_builder.cc:64: Warning: BlockBuilder destroyed\n"
    plain = Observation(ending="exit", status=1, stderr=stderr)
    first, last = as_if_probed(plain, Observation(ending="exit")).raised
    assert (first.type, first.message, first.caught) == ("KeyError", "'first'", True)
    assert (last.type, last.message, last.caught) == ("Refused", message, False)
    assert not last.in_tvm
