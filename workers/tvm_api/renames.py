"""The table of what each release renamed. To support a new release, add its rows."""

from workers.tvm_api.legacy import LEGACY
from workers.tvm_api.rename import Rename, moved, removed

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
    estimate_tir_flops is_pure_function verify_gpu_code get_vtcm_compaction_passes
"""
_SCHEDULING = """
    Schedule ScheduleError ScheduleState StmtSRef TensorIntrin data_layout schedule tensor_intrin
"""
_SCHEDULED_OPTIONS = (
    "instr_siblings lwp_disable_func_prof lwp_max_depth lwp_min_height reset_start_id"
)
_SCRIPT_HOMES = ("tvm.script", "tvm.script.parser", "tvm.script.ir_builder")
_SCRIPT_NAMES = {
    "block": "sblock",
    "block_attr": "sblock_attr",
    "alloc_buffer": "sblock_alloc_buffer",
}
_DEVICE_MARKS = """
    requires_cuda requires_gpu requires_llvm requires_metal requires_opencl requires_rocm
    requires_vulkan uses_gpu
"""

RENAMES = (
    *LEGACY,
    Rename("0.20", "tvm.relax.Executable", "tvm.relax.VMExecutable"),
    Rename("0.20", "tvm.gpu", "tvm.cuda", "forward"),
    Rename("0.20", "tvm.cl", "tvm.opencl", "forward"),
    Rename("0.20", "tvm.mtl", "tvm.metal", "forward"),
    *moved("0.20", "tvm.topi.cuda", "tvm.topi.gpu", "argsort cumprod cumsum sort topk"),
    *removed("0.20", "tvm", "auto_scheduler autotvm micro relay te.hybrid"),
    *removed("0.20", "tvm.contrib", "debugger graph_executor"),
    Rename("0.21", "tvm.TVMError", "tvm.error.TVMError", "forward"),
    Rename("0.21", "tvm._ffi.base.TVMError", "tvm.error.TVMError", "forward"),
    *moved("0.21", "tvm._ffi", "tvm", "get_global_func register_func register_object", "forward"),
    Rename("0.21", "tvm.runtime.relax_vm", "tvm.runtime.vm", "forward"),
    Rename("0.21", "tvm.script.tir.e4m3_float8", "tvm.script.tir.float8_e4m3fn"),
    Rename("0.21", "tvm.script.tir.e5m2_float8", "tvm.script.tir.float8_e5m2"),
    Rename("0.21", ".asnumpy", ".numpy", "forward"),
    # Arrays and functions go to tvm_ffi.
    Rename("0.25", "tvm.nd.array", "tvm.runtime.tensor"),
    Rename("0.25", "tvm.nd.NDArray", "tvm.runtime.Tensor"),
    Rename("0.25", "tvm.nd", "tvm.runtime", "forward"),
    *moved("0.25", "tvm.nd", "tvm.runtime", "empty from_dlpack"),
    Rename("0.25", "tvm.runtime.ndarray", "tvm.runtime", "forward"),
    Rename("0.25", "tvm.runtime.ndarray.array", "tvm.runtime.tensor", "forward"),
    Rename("0.25", "tvm.runtime.ndarray.NDArray", "tvm.runtime.Tensor", "forward"),
    Rename("0.25", "tvm.runtime.NDArray", "tvm.runtime.Tensor", "forward"),
    Rename("0.25", "tvm.runtime.PackedFunc", "tvm_ffi.Function", "forward"),
    Rename("0.25", "tvm.runtime.container.ShapeTuple", "tvm.runtime.ShapeTuple", "forward"),
    Rename("0.25", "tvm.register_func", "tvm.register_global_func"),
    Rename("0.25", "tvm.ffi", "tvm_ffi", "forward"),
    Rename("0.25", "tvm.ffi.register_func", "tvm.register_global_func", "forward"),
    *moved("0.25", "tvm.container", "tvm.ir", "Array Map", "forward"),
    *moved("0.25", "tvm.ir.container", "tvm.ir", "Array Map", "forward"),
    Rename("0.25", "tvm.base.TVMError", "tvm.error.InternalError", "forward"),
    Rename("0.25", "tvm.error.TVMError", "tvm.error.InternalError", "forward"),
    *moved("0.25", "tvm.ir", "tvm_ffi", "structural_equal structural_hash"),
    *moved("0.25", "tvm.ir.base", "tvm_ffi", "structural_equal structural_hash", "forward"),
    *moved("0.25", "tvm.ir.base", "tvm_ffi", "get_first_structural_mismatch"),
    Rename("0.25", "tvm.ir", "tvm_ffi", "backward"),
    Rename("0.25", ".get_source", ".inspect_source"),
    Rename("0.25", ".imported_modules", ".imports"),
    Rename("0.25", ".entry_func", ".main", "forward"),
    Rename("0.25", ".promote_dtype_str", ".promote_dtype"),
    Rename("0.25", "tvm.target.create", "tvm.target.Target", "forward"),
    *moved("0.25", "tvm.contrib", "tvm.support", "cc clang emcc ndk nvcc rocm xcode"),
    *moved("0.25", "tvm.contrib", "tvm.support", "popen_pool tar utils"),
    *removed("0.25", "tvm.testing", _DEVICE_MARKS),
    # TIR is split in two: tirx, and s_tir for what can be scheduled.
    Rename("0.25", "tvm.tir", "tvm.tirx"),
    Rename("0.25", "tvm.tir", "tvm.s_tir", "backward"),
    *moved("0.25", "tvm.tir", "tvm.s_tir", _SCHEDULING),
    *moved("0.25", "tvm.tir.transform", "tvm.s_tir.transform", _SCHEDULED_PASSES),
    *moved("0.25", "tvm.tir.analysis", "tvm.s_tir.analysis", _SCHEDULED_ANALYSES),
    *moved("0.25", "tvm", "tvm.s_tir", "dlight meta_schedule"),
    Rename("0.25", "tvm.tir.Block", "tvm.tirx.SBlock"),
    Rename("0.25", "tvm.tir.stmt.Block", "tvm.tirx.SBlock", "forward"),
    Rename("0.25", "tvm.tir.BlockRealize", "tvm.tirx.SBlockRealize"),
    Rename("0.25", "tvm.tir.BlockScope", "tvm.s_tir.SBlockScope"),
    Rename("0.25", "tvm.tir.BlockDependenceInfo", "tvm.s_tir.SBlockDependenceInfo"),
    Rename("0.25", "tvm.tir.block_scope", "tvm.s_tir.sblock_scope"),
    Rename("0.25", "tvm.tir.schedule.BlockRV", "tvm.s_tir.schedule.SBlockRV"),
    Rename("0.25", "tvm.tir.Layout", "tvm.s_tir.SLayout"),
    Rename("0.25", "tvm.tir.layout", "tvm.s_tir.slayout", "backward"),
    Rename("0.25", "tvm.tir.BijectiveLayout", "tvm.s_tir.SBijectiveLayout"),
    Rename("0.25", "tvm.tir.bijective_layout", "tvm.s_tir.sbijective_layout"),
    Rename("0.25", "tvm.tir.stmt_functor.renew_defs", "tvm.s_tir.renew_defs"),
    *(
        Rename("0.25", f"tvm.tir.analysis.get_{x}", f"tvm.s_tir.analysis.get_s{x}")
        for x in ("block_access_region", "block_read_write_region")
    ),
    Rename("0.25", "tvm.tir.transform.Simplify", "tvm.tirx.transform.StmtSimplify"),
    Rename(
        "0.25", "tvm.tir.transform.CommonSubexprElimTIR", "tvm.tirx.transform.CommonSubexprElim"
    ),
    *(Rename("0.25", f"{home}.tir", f"{home}.tirx") for home in _SCRIPT_HOMES),
    *(
        Rename("0.25", f"{home}.tir.{old}", f"{home}.tirx.{new}")
        for home in _SCRIPT_HOMES
        for old, new in _SCRIPT_NAMES.items()
    ),
    Rename("0.25", ".get_block", ".get_sblock"),
    Rename("0.25", '"tir"', '"tirx"'),
    Rename("0.25", '"tir"', '"s_tir"', "backward"),
    *(
        Rename("0.25", f'"tir.{name}"', f'"s_tir.{name}"')
        for name in f"{_SCHEDULED_PASSES} {_SCHEDULED_OPTIONS}".split()
    ),
    Rename("0.25", '"tir.Simplify"', '"tirx.StmtSimplify"'),
    Rename("0.25", '"tir.CommonSubexprElimTIR"', '"tirx.CommonSubexprElim"'),
    # StructInfo becomes Type, and Relax and TIR share their expressions.
    *(
        Rename("0.26", f"tvm.relax.{name}StructInfo", f"tvm.relax.{name}Type")
        for name in ("", "Tensor", "Shape", "Tuple", "Func", "Object", "distributed.DTensor")
    ),
    *(
        Rename("0.26", f"tvm.relax.struct_info.{x}StructInfo", f"tvm.relax.{x}Type", "forward")
        for x in ("", "Tensor", "Shape", "Tuple", "Func", "Object")
    ),
    Rename("0.26", "tvm.relax.ObjectStructInfo", "tvm.relax.AnyType", "backward"),
    Rename("0.26", "tvm.script.relax.Object", "tvm.script.relax.Any", "backward"),
    Rename("0.26", "tvm.relax.PrimStructInfo", "tvm.ir.PrimType", "forward"),
    Rename("0.26", "tvm.relax.PrimValue", "tvm.relax.prim_value"),
    Rename("0.26", "tvm.relax.dpl.StructInfoPattern", "tvm.relax.dpl.TypePattern"),
    Rename(
        "0.26", "tvm.relax.transform.UpdateParamStructInfo", "tvm.relax.transform.UpdateParamType"
    ),
    *(
        Rename("0.26", name.format("struct_info"), name.format("type"))
        for name in (
            "tvm.relax.analysis.{}_base_check",
            "tvm.relax.analysis.{}_lca",
            "tvm.relax.analysis.tir_vars_in_{}",
            "tvm.relax.analysis.definable_tir_vars_in_{}",
            "tvm.relax.analysis.derive_call_ret_{}",
        )
    ),
    *(
        Rename("0.26", f"tvm.{home}.Call", "tvm.ir.Call", "forward")
        for home in ("tirx", "tirx.expr", "relax.expr")
    ),
    *(
        Rename("0.26", f"tvm.{name}", "tvm.ir.Expr", "forward")
        for name in ("ir.PrimExpr", "tirx.PrimExpr", "ir.BaseExpr", "ir.RelaxExpr")
    ),
    *moved("0.26", "tvm.te", "tvm.topi", "add multiply subtract", "forward"),
    Rename("0.26", ".is_size_var", "", "forward"),
    Rename("0.26", ".struct_info", ".ty"),
    Rename("0.26", ".struct_info_", ".ty", "forward"),
    Rename("0.26", ".ret_struct_info", ".ret_ty"),
    Rename("0.26", ".check_struct_info", ".check_ty"),
    Rename("0.26", ".out_sinfo", ".out_ty"),
    Rename("0.26", ".sinfo_args", ".ty_args"),
    Rename("0.27", "tvm.arith", "tvm.sym"),
    Rename("0.27", "tvm.tirx.analysis.expr_deep_equal", "tvm.ir.prim.expr_deep_equal"),
    *moved("0.27", "tvm.tirx", "tvm.s_tir", "SBlock SBlockRealize MatchBufferRegion"),
    *moved("0.27", "tvm.tirx", "tvm.s_tir", "TensorIntrin", "forward"),
    *moved("0.27", "tvm.tirx", "tvm.ir", "StringImm"),
    *moved("0.27", "tvm.relax", "tvm.ir", "Constant StringImm", "forward"),
    *moved("0.27", "tvm.ir", "tvm.relax", "VDevice DummyGlobalInfo"),
    *moved("0.27", "tvm.ir", "tvm.tirx", "register_intrin_lowering"),
    *(
        Rename("0.27", f'"tirx.{name}"', f'"prim.{name}"')
        for name in ("ceil", "clz", "if_then_else", "likely", "log2", "vscale")
    ),
)

RELAY_REMOVED = "0.20"
"""The schedules of `te.create_schedule` went with it."""
COMPILE_SINCE = "0.20"
"""Before it, Relax and TIR each had a `build` of their own in place of `tvm.compile`."""
S_TIR_SINCE = "0.25"
"""From it on, a schedulable PrimFunc says `s_tir=True`, and a target's options are a dict."""
NOT_LOADED_BY_IMPORT_TVM = (
    "tvm_ffi",
    "tvm.testing",
    "tvm.topi.testing",
    "tvm.relay.testing",
    "tvm.contrib.debugger.debug_executor",
    "tvm.relay.backend.graph_executor_codegen",
    *(f"tvm.support.{name}" for name in ("clang", "emcc", "ndk", "xcode")),
    "tvm.s_tir.dlight",
    "tvm.s_tir.meta_schedule",
)
