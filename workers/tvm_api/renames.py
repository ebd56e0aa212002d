"""The table of renames. A rule changes what a thing is called, never what the script does."""

from dataclasses import dataclass
from typing import Literal

from packaging.version import Version


@dataclass(frozen=True)
class Rename:
    since: str
    """The first release with the new name."""
    old: str
    new: str
    only: Literal["forward", "backward"] | None = None
    """For a pair in which one name exists on both sides."""


def _moved(since: str, old: str, new: str, names: str) -> list[Rename]:
    return [Rename(since, f"{old}.{name}", f"{new}.{name}") for name in names.split()]


_SCHEDULED_PASSES = """
    CompactBufferAllocation ConvertBlocksToOpaque DecorateDeviceScope DefaultGPUSchedule
    HoistExpression HoistIfThenElse InferFragment InjectDoubleBuffer InjectPTXAsyncCopy
    InjectPTXLDG32 InjectPermutedLayout InjectSoftwarePipeline InjectVirtualThread
    InstrumentBoundCheckers InstrumentProfileIntrinsics LiftThreadBinding LoopPartition
    LowerAsyncDMA LowerAutoCopy LowerCrossThreadReduction LowerInitBlock LowerMatchBuffer
    LowerOpaqueBlock LowerThreadAllreduce LowerVtcmAlloc ManifestSharedMemoryLocalStage
    MergeSharedMemoryAllocations PlanAndUpdateBufferAllocationLocation RemoveStoreUndef
    RemoveWeightLayoutRewriteBlock RenormalizeSplitPattern RewriteUnsafeSelect ThreadSync
    TransformMmaBufferLayout UnifyThreadBinding UseAssumeToReduceBranches VerifyVTCMLimit
    AnnotateIrregularLoop CanonicalizeLoop
"""
_SCHEDULED_ANALYSES = """
    OOBChecker assert_pure_function calculate_allocated_bytes detect_buffer_access_lca
    estimate_tir_flops is_pure_function verify_gpu_code
"""
_SCHEDULING = "Schedule ScheduleError ScheduleState StmtSRef TensorIntrin schedule tensor_intrin"

NAMES = (
    # Dotted names, however the script imported them. The longest that fits applies.
    Rename("0.20", "tvm.relax.Executable", "tvm.relax.VMExecutable"),
    Rename("0.25", "tvm.nd.array", "tvm.runtime.tensor"),
    Rename("0.25", "tvm.nd.NDArray", "tvm.runtime.Tensor"),
    Rename("0.25", "tvm.nd", "tvm.runtime", "forward"),
    *_moved("0.25", "tvm.nd", "tvm.runtime", "empty from_dlpack"),
    Rename("0.25", "tvm.runtime.ndarray.array", "tvm.runtime.tensor", "forward"),
    Rename("0.25", "tvm.runtime.NDArray", "tvm.runtime.Tensor", "forward"),
    Rename("0.25", "tvm.register_func", "tvm.register_global_func"),
    Rename("0.25", "tvm.TVMError", "tvm.error.InternalError", "forward"),
    Rename("0.25", "tvm.error.TVMError", "tvm.error.InternalError", "forward"),
    *_moved("0.25", "tvm.ir", "tvm_ffi", "structural_equal structural_hash"),
    Rename("0.25", "tvm.ir", "tvm_ffi", "backward"),
    Rename("0.25", "tvm.tir", "tvm.tirx"),
    Rename("0.25", "tvm.tir", "tvm.s_tir", "backward"),
    *_moved("0.25", "tvm.tir", "tvm.s_tir", _SCHEDULING),
    *_moved("0.25", "tvm.tir.transform", "tvm.s_tir.transform", _SCHEDULED_PASSES),
    *_moved("0.25", "tvm.tir.analysis", "tvm.s_tir.analysis", _SCHEDULED_ANALYSES),
    *_moved("0.25", "tvm", "tvm.s_tir", "dlight meta_schedule"),
    *_moved("0.25", "tvm.contrib", "tvm.support", "cc clang emcc ndk nvcc popen_pool tar xcode"),
    Rename("0.25", "tvm.tir.Block", "tvm.tirx.SBlock"),
    Rename("0.25", "tvm.tir.BlockRealize", "tvm.tirx.SBlockRealize"),
    Rename("0.25", "tvm.tir.transform.Simplify", "tvm.tirx.transform.StmtSimplify"),
    Rename(
        "0.25", "tvm.tir.transform.CommonSubexprElimTIR", "tvm.tirx.transform.CommonSubexprElim"
    ),
    Rename("0.25", "tvm.script.tir", "tvm.script.tirx"),
    Rename("0.25", "tvm.script.tir.block", "tvm.script.tirx.sblock"),
    Rename("0.25", "tvm.script.tir.block_attr", "tvm.script.tirx.sblock_attr"),
    Rename("0.25", "tvm.script.tir.alloc_buffer", "tvm.script.tirx.sblock_alloc_buffer"),
    Rename("0.25", "tvm.script.ir_builder.tir", "tvm.script.ir_builder.tirx"),
    *(
        Rename("0.26", f"tvm.relax.{name}StructInfo", f"tvm.relax.{name}Type")
        for name in ("Tensor", "Shape", "Tuple", "Func", "Object")
    ),
    Rename("0.26", "tvm.relax.StructInfo", "tvm.relax.Type"),
    Rename("0.26", "tvm.relax.PrimValue", "tvm.relax.prim_value"),
    Rename(
        "0.26", "tvm.relax.transform.UpdateParamStructInfo", "tvm.relax.transform.UpdateParamType"
    ),
    Rename("0.27", "tvm.arith", "tvm.sym"),
    Rename("0.27", "tvm.tirx.analysis.expr_deep_equal", "tvm.ir.prim.expr_deep_equal"),
    *_moved("0.27", "tvm.tirx", "tvm.s_tir", "SBlock SBlockRealize MatchBufferRegion"),
    *_moved("0.27", "tvm.tirx", "tvm.ir", "StringImm"),
    *_moved("0.27", "tvm.ir", "tvm.relax", "VDevice DummyGlobalInfo"),
)

MEMBERS = (
    # Methods, attributes and keyword arguments, on whatever object they stand.
    Rename("0.25", "get_block", "get_sblock"),
    Rename("0.26", "struct_info", "ty"),
    Rename("0.26", "out_sinfo", "out_ty"),
    Rename("0.26", "sinfo_args", "ty_args"),
)

COMPILE_SINCE = "0.20"
"""Before it, Relax and TIR each had a `build` of their own in place of `tvm.compile`."""
RELAY_REMOVED = "0.20"
S_TIR_SINCE = "0.25"
"""From it on, a schedulable PrimFunc says `s_tir=True`, and a target's options are a dict."""


def has(version: str, since: str) -> bool:
    """Whether a release has what came with another. Its candidates and `dev` builds count as it."""
    return Version(Version(version).base_version) >= Version(since)
