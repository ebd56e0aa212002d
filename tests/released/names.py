"""Lists a release's public functions, classes and methods, or says which of them no longer work.

    python names.py list PACKAGE... > names.txt
    python names.py check PACKAGE... < names.txt

It needs only the standard library, since `repro_templates` is checked under TVM's interpreter.
"""

import enum
import functools
import importlib
import inspect
import pkgutil
import sys
import warnings

P = inspect.Parameter
_STARS = {P.VAR_POSITIONAL: "*", P.VAR_KEYWORD: "**"}


def parameters(thing):
    """Such as `a`, `b=` with a default, `.c` by keyword only, and `*d`."""
    if isinstance(thing, enum.EnumMeta) or not callable(thing):
        return []
    if isinstance(thing, type) and hasattr(thing, "model_fields"):
        return [
            f".{name}{'' if f.is_required() else '='}" for name, f in thing.model_fields.items()
        ]
    try:
        found = inspect.signature(thing).parameters.values()
    except ValueError:  # an exception with the built-in constructor
        return []
    return [
        _STARS.get(p.kind, "." * (p.kind == P.KEYWORD_ONLY))
        + p.name
        + "=" * (p.default is not P.empty)
        for p in found
    ]


def public_names(package):
    root = importlib.import_module(package)
    modules = [package, *(m.name for m in pkgutil.walk_packages(root.__path__, f"{package}."))]
    for module in (name for name in modules if not name.endswith("__main__")):
        members = vars(importlib.import_module(module))
        for name, thing in members.items():
            own = getattr(thing, "__module__", "") == module or name in members.get("__all__", ())
            if own and callable(thing) and not name.startswith("_"):
                yield f"{module}:{name}", thing
                for member in vars(thing) if isinstance(thing, type) else ():
                    value = inspect.getattr_static(thing, member)
                    kinds = (property, functools.cached_property, classmethod, staticmethod)
                    wanted = inspect.isfunction(value) or isinstance(value, kinds)
                    if (wanted or member in getattr(thing, "__members__", ())) and member[0] != "_":
                        yield f"{module}:{name}.{member}", getattr(thing, member)


def problem(name, old):
    try:
        new = parameters(pkgutil.resolve_name(name))
    except (ImportError, AttributeError) as error:
        return str(error)
    position = {each.strip(".="): n for n, each in enumerate(new)}
    for n, was in enumerate(old):
        if was.strip(".=") not in position:
            return f"it has lost {was.strip('.=')}"
        now = new[place := position[was.strip(".=")]]
        if was[0] not in ".*" and (place != n or now[0] == "."):
            return f"{was.strip('=')} has changed its position"
        if was.endswith("=") and not now.endswith("="):
            return f"{was.strip('.=')} has lost its default"
    known = {was.strip(".=") for was in old}
    added = [n for n in new if n.strip(".") not in known and n[0] != "*" and n[-1] != "="]
    return f"the new {added[0].strip('.')} has no default" if added else None


if __name__ == "__main__":
    action, *packages = sys.argv[1:]
    warnings.simplefilter("ignore", DeprecationWarning)
    if action == "list":
        for package in packages:
            for name, thing in public_names(package):
                print(name, *parameters(thing))
    else:
        for name, *old in map(str.split, sys.stdin):
            if name.partition(":")[0].partition(".")[0] in packages and (why := problem(name, old)):
                print(f"{name}: {why}")
