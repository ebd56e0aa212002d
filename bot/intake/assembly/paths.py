"""Match the names and paths that a script opens to the files that came."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bot.downloads.archives import safe_name
from bot.downloads.hosts import DATA_SUFFIXES, MODEL_SUFFIXES, file_name
from bot.intake.assembly.attachments import Attachments
from bot.intake.text.characters import quoted
from bot.intake.text.code import Code
from workers.model.case import CaseFile
from workers.reasons.intake import Repair
from workers.source.edits import replaced
from workers.source.nodes import dotted, strings

_INPUT_SUFFIXES = (*MODEL_SUFFIXES, *DATA_SUFFIXES, ".json", ".yaml", ".csv", ".jpg", ".png")
_PRIVATE_PLACE = re.compile(
    r"~/|[A-Za-z]:[\\/]|/(home|Users|root|mnt|media|data\w*|workspace|work|content|path|scratch)/"
)
_WRITES = re.compile(r"save|export|dump|write|tofile|convert|quantize", re.IGNORECASE)
_READS = re.compile(r"load|read|^open|Session|^from|import", re.IGNORECASE)
_DOWNLOADS = ("download_testdata", "download", "urlretrieve")


@dataclass
class Paths:
    """Repairs one script's paths, and lists files under the names that it opens."""

    attachments: Attachments
    changes: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    opened: set[str] = field(default_factory=set)
    renamed: set[str] = field(default_factory=set)
    """Files that came under one name and are opened under another."""

    _read: set[str] = field(default_factory=set)

    def repair(self, code: Code) -> Code:
        code = self._without_downloads(code)
        formatted = {id(v) for n in code.nodes if isinstance(n, ast.JoinedStr) for v in n.values}
        literals = [
            (node, node.value)
            for node in code.nodes
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
            if id(node) not in formatted and _could_be_path(node.value)
        ]
        written, self._read = _uses(code)
        paths = dict.fromkeys(path for _, path in sorted(literals, key=lambda x: x[0].lineno))
        self.opened |= {f.name for path in paths if (f := self._same_name(path))}
        local = {path: self.resolve(path, written=path in written) for path in paths}
        edits: dict[ast.expr, str] = {n: f'"{local[p]}"' for n, p in literals if local[p] != p}
        code = Code(replaced(code.source, edits)) if edits else code
        for path in _composed(code):
            if (name := safe_name(path)) and (file := self._same_name(path)):
                self._list_as(file, name)
        return code

    def argument(self, path: str) -> str:
        self._read.add(path)
        return self.resolve(path)

    def resolve(self, path: str, written: bool = False) -> str:
        """The path to use in place of this one."""
        base = _base(path)
        is_input = base.lower().endswith(_INPUT_SUFFIXES) and not base.startswith(".")
        file = (
            None
            if written
            else self._same_name(path) or (self._same_kind(base) if is_input else None)
        )
        usable = None if path.startswith("~") or re.search(r'[\\<>"]', path) else safe_name(path)
        if file:
            name = usable or file.name
            self._list_as(file, name)
            local = path if usable else name
        elif _PRIVATE_PLACE.match(path) and '"' not in path:
            local = base if "." in base else "./"
        else:
            local = path
        if is_input and not file and not written and path in self._read:
            self.absent.append(base)
        if local != path:
            self.changes.append(Repair.PATH(old=quoted(path), new=quoted(local)))
        return local

    def _same_name(self, path: str) -> CaseFile | None:
        files, base = self.attachments.files, _base(path).lower()
        alike = (file for name, file in files.items() if _base(name).lower() == base)
        return files.get(path.removeprefix("./")) or next(alike, None)

    def _same_kind(self, base: str) -> CaseFile | None:
        """The one file of this type that the script has no other name for."""
        suffix = PurePosixPath(base).suffix.lower()
        spare = {
            file.blob: file
            for name, file in self.attachments.files.items()
            if name.lower().endswith(suffix) and name not in self.opened | self.renamed
        }
        return next(iter(spare.values())) if len(spare) == 1 else None

    def _list_as(self, file: CaseFile, name: str) -> None:
        self.opened.add(name)
        if name == file.name:
            return
        self.attachments.place(file, name)
        self.renamed.add(file.name)
        self.changes.append(Repair.RENAMED(file=quoted(file.name), name=quoted(name)))
        for location in self.attachments.external_data(file) if name.endswith(".onnx") else []:
            if data := self.attachments.files.get(str(PurePosixPath(file.name).parent / location)):
                self.attachments.place(data, str(PurePosixPath(name).parent / location))

    def _without_downloads(self, code: Code) -> Code:
        """The sandbox has no network, so a script's own download becomes the file it fetched."""
        values = _constants(code)
        by_link = {file.link: file for file in self.attachments.files.values()}
        edits: dict[ast.expr, str] = {}
        for call in code.calls:
            function = dotted(call).rpartition(".")[2]
            url, *others = [_text(argument, values) for argument in call.args[:2]] or [""]
            if (
                function in _DOWNLOADS
                and (file := by_link.get(url))
                and file.name == file_name(url)
            ):
                name = next(filter(None, map(safe_name, others)), file.name)
                self.attachments.place(file, name)
                edits[call] = repr((name, None) if function == "urlretrieve" else name)
                self.changes.append(Repair.DOWNLOADED(name=quoted(name)))
        return Code(replaced(code.source, edits)) if edits else code


def named_files(code: Code) -> list[str]:
    """The relative names of the models, data and modules that a script may need."""
    paths = (text for text in strings(code.tree) if text.lower().endswith(_INPUT_SUFFIXES))
    names = [safe_name(path) or _base(path) for path in paths if _could_be_path(path)]
    return names + [f"{module}.py" for module in sorted(code.imports)]


def _base(path: str) -> str:
    return re.split(r"[\\/]", path)[-1]


def _could_be_path(text: str) -> bool:
    if len(text) > 300 or not text.isprintable() or re.search(r"://|[{%*]", text):
        return False
    sentence = text.count(" ") > 1 and "/" not in text and "<" not in text
    return not sentence and bool(_PRIVATE_PLACE.match(text) or re.search(r"[\w>)]\.\w+$", text))


def _constants(code: Code) -> dict[str, list[str]]:
    """The strings that go into each variable."""
    values: dict[str, list[str]] = {}
    for node in code.nodes:
        if isinstance(node, ast.Assign):
            made = isinstance(node.value, ast.Call) and not re.search(
                r"join|Path|str|relpath", dotted(node.value)
            )
            values.setdefault(dotted(node.targets[0]), []).extend(
                [] if made else _texts(node.value, {})
            )
    return values


def _texts(node: ast.AST, values: dict[str, list[str]]) -> list[str]:
    found = []
    for inner in ast.walk(node):
        if isinstance(inner, ast.Constant) and isinstance(inner.value, str):
            found.append(inner.value)
        elif isinstance(inner, ast.Name):
            found += values.get(inner.id, [])[:4]
    return found


def _text(node: ast.AST, values: dict[str, list[str]]) -> str:
    return "".join(_texts(node, values))


def _uses(code: Code) -> tuple[set[str], set[str]]:
    """The strings that reach a call which writes a file, and one which may read it."""
    values = _constants(code)
    own = {node.name for node in code.nodes if isinstance(node, ast.FunctionDef)}
    written: set[str] = set()
    read: set[str] = set()
    for call in code.calls:
        function = dotted(call).rpartition(".")[2]
        writes = _WRITES.search(function) and not _READS.search(function)
        if writes or _READS.search(function) or function in own:
            texts = _texts(call, values)
            writes = writes or (function == "open" and not {"w", "wb", "a", "w+"}.isdisjoint(texts))
            (written if writes else read).update(texts)
    return written, read


def _composed(code: Code) -> Iterator[str]:
    """Paths that the script puts together from a folder and a name."""
    values = _constants(code)
    for node in code.nodes:
        if isinstance(node, ast.Call) and dotted(node).endswith("path.join"):
            parts = node.args
        elif isinstance(node, ast.BinOp) and isinstance(node.right, ast.Constant):
            parts = [node.left, node.right]
        else:
            parts = node.values if isinstance(node, ast.JoinedStr) else []
        path = "/".join(filter(None, (_text(part, values) for part in parts)))
        if path.lower().endswith(_INPUT_SUFFIXES):
            yield path
