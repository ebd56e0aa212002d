from typing import Any

import tvm


def check_ir(module: Any) -> None:
    """IR must be well formed, and its printed text must parse back to the same IR."""
    if not isinstance(module, tvm.IRModule):
        raise SystemExit("what the script prints is no IRModule")
    analysis = tvm.relax.analysis
    is_well_formed = getattr(analysis, "check_well_formed", analysis.well_formed)
    assert is_well_formed(module), "the IR is not well formed"
    try:
        parsed = tvm.script.from_source(module.script(show_meta=True))
    except Exception:
        parsed = None
    assert parsed is not None, "the printed IR does not parse"
    tvm.ir.assert_structural_equal(parsed, module)
