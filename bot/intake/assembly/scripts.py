"""Put a report's pieces of Python together into scripts."""

import re
from dataclasses import dataclass, replace

from bot.intake.assembly.imports import import_for
from bot.intake.text.code import Code
from bot.intake.text.document import Piece
from workers.reasons.intake import Repair
from workers.source.nodes import strings
from workers.tvm_api.suite import IMPORTER_FILES

MAX_SCRIPTS = 4
_MAX_CANDIDATES = 8

# What introduces code that is not the failing code.
_ASIDE = re.compile(
    r"work.?around|\b(fix(es|ed)?|patch|root cause|cause[ds]?|culprit|suggest\w*|propos\w+|analysis"
    r"|instead|replac\w+|works|is fine|passes|succeeds|goes away|disappears|avoids?|source code"
    r"|implementation|converter|generate[sd]|becomes|looks like|expected|control)\b",
    re.IGNORECASE,
)
_FAILING = re.compile(r"\b(repro\w*|fails?|failing|crash\w*|triggers?|raises|throws)\b", re.I)
_NO_USE = re.compile(r"^(import|from) [^;]*$|__version__|__file__|libinfo")
_IMPORTERS = "|".join(name for name in IMPORTER_FILES if "." not in name)
_USES_TVM = re.compile(rf"\b(tvm|relax|relay|{_IMPORTERS}|topi|te\.|tirx?\.|[TRI]\.\w)")


@dataclass(frozen=True)
class Assembly:
    scripts: list[Piece]
    """Likeliest first."""
    modules: list[Piece]
    """Pieces that a script imports by their file's name."""
    definitions: list[Piece]
    """Pieces that only define things."""
    fragments: list[Piece]
    """Pieces that seem to matter, yet fit into no script."""
    without_tvm: list[Piece]
    """Scripts that never get as far as TVM."""


def assemble(pieces: list[Piece]) -> Assembly:
    imported = {f"{module}.py" for piece in pieces for module in piece.code.imports}
    modules = [p for p in pieces if p.name in imported and p.name[:-3] not in p.code.imports]
    modules = [p for p in modules if import_for(p.name[:-3], "") is None]
    taken = set(map(id, modules))
    pieces = [piece for piece in pieces if id(piece) not in taken]
    definitions = [piece for piece in pieces if piece.code.parses and not piece.code.acts]
    offered = {name for piece in definitions for name in piece.code.defined}

    chains: list[_Chain] = []
    fragments, sequels = [], []
    for piece in pieces:
        chain = chains[-1] if chains else None
        if not piece.code.parses:
            fragments += [] if chain and _is_aside(piece) else [piece]
        elif not piece.code.acts:
            continue
        elif chain is None or chain.is_followed_by_new_script(piece):
            chains.append(_Chain(piece))
        elif chain.uses_tvm and chain.is_quoted_by(piece):
            continue
        elif chain.uses_tvm and _is_aside(piece):
            # The words before it only put it last: it may be the very step that fails.
            if not _needs(piece) - chain.defined - offered:
                sequels.append([*chain.pieces, piece])
        elif chain.is_whole and _needs(piece) - chain.defined - offered:
            fragments.append(piece)
        else:
            chain.add(piece)

    # A later post corrects an earlier one.
    chains.sort(key=lambda c: (not c.uses_tvm, -c.pieces[-1].post, _is_aside(c.pieces[0])))
    order = {id(piece): position for position, piece in enumerate(pieces)}
    candidates = [*(chain.pieces for chain in chains), *sequels][:_MAX_CANDIDATES]
    scripts = [_join(candidate, definitions, order) for candidate in candidates]
    without_tvm = [script for script in scripts if not uses_tvm(script.code)]
    # One that only imports TVM, or leaves it to a module of its own, may still be the whole case.
    scripts = [s for s in scripts if uses_tvm(s.code)] or [
        s for s in without_tvm if modules or _needs(s) or _USES_TVM.search(s.code.source)
    ]
    scripts.sort(key=lambda script: bool(_needs(script)))
    whole = [script for script in scripts if not _needs(script)]
    # A line that is quoted from the script is not another script.
    scripts = [s for s in scripts if s in whole or not any(_lines(s) <= _lines(w) for w in whole)]
    return Assembly(scripts[:MAX_SCRIPTS], modules, definitions, fragments, without_tvm)


class _Chain:
    """Pieces that run one after another."""

    def __init__(self, first: Piece) -> None:
        self.pieces: list[Piece] = []
        self.defined: set[str] = set()
        self.lines: set[str] = set()
        self.uses_tvm = self.is_whole = False
        self.add(first)

    def add(self, piece: Piece) -> None:
        self.pieces.append(piece)
        self.defined |= piece.code.defined
        self.lines |= _lines(piece)
        self.uses_tvm |= uses_tvm(piece.code)
        self.is_whole |= self.uses_tvm and bool(piece.code.imports)

    def is_quoted_by(self, piece: Piece) -> bool:
        return _lines(piece) <= self.lines and not re.search(
            r"\b(then|again)\b", piece.context, re.I
        )

    def is_followed_by_new_script(self, piece: Piece) -> bool:
        if not piece.code.imports or _needs(piece) & self.defined:
            return False
        last = self.pieces[-1].code
        files = {text for text in strings(last.tree) if re.fullmatch(r"[\w./-]+\.\w+", text)}
        writes = re.search(r"\b(save\w*|export\w*|dump|write\w*)\(", last.source)
        makes_its_input = writes and not self.uses_tvm and files & set(strings(piece.code.tree))
        return not makes_its_input


def _lines(piece: Piece) -> set[str]:
    return {line.partition("#")[0].strip() for line in piece.code.source.split("\n")}


def uses_tvm(code: Code) -> bool:
    """Beyond importing it and asking for its version."""
    lines = (line for line in code.source.split("\n") if not _NO_USE.search(line))
    return any(map(_USES_TVM.search, lines))


def _needs(piece: Piece) -> set[str]:
    return {name for name in piece.code.undefined if import_for(name, "") is None}


def _is_aside(piece: Piece) -> bool:
    code = piece.code
    if code.parses:
        quotes_tvm = not {"self", "cls", "attr", "attrs"}.isdisjoint(code.undefined)
    else:
        quotes_tvm = bool(re.search(r"(?m)\b(self|cls)\b|^return |;$", code.source))
    if quotes_tvm and not re.search(r"(?m)^(import|from|@I\.)", code.source):
        return True
    heading, _, sentence = piece.context.partition("\n")
    if _ASIDE.search(sentence):
        return not _FAILING.search(sentence)
    return bool(_ASIDE.search(heading)) and not _FAILING.search(piece.context)


def _join(chain: list[Piece], definitions: list[Piece], order: dict[int, int]) -> Piece:
    """The chain as one script, with the definitions that it needs from elsewhere."""
    start, end = order[id(chain[0])], order[id(chain[-1])]
    providers: dict[str, Piece] = {}
    for piece in definitions:  # the last one before the script ends, else the first one after
        for name in piece.code.defined:
            if order[id(piece)] < end or name not in providers:
                providers[name] = piece
    own = {name for piece in chain for name in piece.code.defined - set(piece.code.undefined)}
    chosen = {id(piece): piece for piece in chain}
    wanted = [name for piece in chain for name in piece.code.undefined]
    while wanted:
        name = wanted.pop()
        provider = None if name in own else providers.get(name)
        # A whole other module is not brought in for the sake of its imports.
        if provider and provider.code.tvmscript and import_for(name, "") is not None:
            continue
        if provider and id(provider) not in chosen:
            chosen[id(provider)] = provider
            wanted += provider.code.undefined
    if len(chosen) == 1:
        return chain[0]
    parts = sorted(
        chosen.values(), key=lambda p: order[id(p)] if order[id(p)] <= end else start - 0.5
    )
    changes = dict.fromkeys(change for part in parts for change in part.changes)
    return replace(
        chain[-1],
        code=Code("\n".join(part.code.source for part in parts)),
        changes=(Repair.JOINED(count=len(parts)), *changes),
    )
