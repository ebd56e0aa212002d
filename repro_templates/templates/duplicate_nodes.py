"""Find nodes that repeat an earlier one, in printed IR or in what TVM imports from a model.

python -m repro_templates.templates.duplicate_nodes IR_TEXT | MODEL.onnx [--frontend relax|relay]
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

_BINDING = re.compile(
    r"(%\w+) = ([a-z][\w.]*\(.*\));"  # Relay
    r"|(\w+)(?:: [^=]*(?:=\S[^=]*)*)? = (R\.[\w.]+\(.*\))$"  # Relax
)
_SPAN = re.compile(r" ?/\*[^*]{0,2000}\*/")
_NEW_SCOPE = re.compile(r"def |(%\w+ = )?fn ?\(|if |else|\}")
_NOT_A_FUNCTION_OF_ITS_INPUTS = re.compile(r"random|alloc|call_packed|print|\bref\b|\.\.\.")


def repeats(text: str) -> Iterator[tuple[str, str, str]]:
    """The name of each repeating node, the name of the node that it repeats, and their call."""
    seen: dict[str, str] = {}
    names: set[str] = set()
    for line in text.splitlines():
        line = _SPAN.sub("", line.strip()[:2000])
        if _NEW_SCOPE.match(line):
            seen, names = {}, set()
        elif (found := _BINDING.match(line)) and not _NOT_A_FUNCTION_OF_ITS_INPUTS.search(line):
            name, call = found[1] or found[3], found[2] or found[4]
            if name in names:  # another listing begins
                seen, names = {}, set()
            names.add(name)
            if seen.setdefault(call, name) != name:
                yield name, seen[call], call


def imported(path: str, frontend: str) -> tuple[str, int]:
    """The IR, and how many nodes already repeat in the model, which is no fault of TVM's."""
    import onnx

    model = onnx.load(path)
    calls = [(n.op_type, tuple(n.input), str(n.attribute)) for n in model.graph.node if n.input]
    if frontend == "relay":
        from tvm import relay

        text = relay.frontend.from_onnx(model)[0].astext(show_meta_data=False)
    else:
        from tvm.relax.frontend.onnx import from_onnx

        text = from_onnx(model).script()
    return text, len(calls) - len(set(calls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--frontend", choices=["relax", "relay"], default="relax")
    options = parser.parse_args()
    if options.file.endswith(".onnx"):
        text, inherited = imported(options.file, options.frontend)
    else:
        text, inherited = Path(options.file).read_text(errors="replace"), 0
    found = [f"{name} repeats {first}: {call}" for name, first, call in repeats(text)]
    assert len(found) <= inherited, "\n".join(found)
    print("No node repeats another" + (", but for the model's own." if inherited else "."))


if __name__ == "__main__":
    main()
