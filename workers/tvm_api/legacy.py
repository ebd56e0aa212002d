"""The names of 2019 to 2022. No build of those years is tested, so they are only ported forward."""

from workers.tvm_api.rename import Rename, moved, removed

_TO_TE = """
    abs all any ceil comm_reducer compute cos create_schedule decl_tensor_intrin div erf exp extern
    floor floordiv floormod fmod hybrid if_then_else indexdiv indexmod isnan log max max_value min
    min_value nearbyint placeholder popcount power reduce_axis round rsqrt scan schedule sigmoid sin
    size_var sqrt sum tag_scope tan tanh atan tensor thread_axis trace trunc truncdiv truncmod var
"""
_TO_TIR = """
    call_extern call_intrin call_llvm_intrin call_packed call_pure_extern const decl_buffer
    ir_builder layout bijective_layout
"""
_PASS_INFRASTRUCTURE = "ModulePass Pass PassContext PassInfo PrintIR Sequential module_pass"
_TYPES = "FuncType GlobalTypeVar IncompleteType TensorType TupleType TypeCall TypeRelation TypeVar"

_RENAMED = {
    "0.6": {
        "tvm.select": "tvm.expr.Select",
        "tvm.relay.ir_pass": "tvm.relay.analysis",
        "tvm.relay.ir_pass.infer_type": "tvm.relay.testing.run_infer_type",
    },
    "0.7": {
        "topi": "tvm.topi",
        "tvm.expr": "tvm.tir",
        "tvm.stmt": "tvm.tir",
        "tvm.make": "tvm.tir",
        "tvm.intrin": "tvm.tir",
        "tvm.expr.Expr": "tvm.ir.PrimExpr",
        "tvm.expr.UIntImm": "tvm.tir.IntImm",
        "tvm.make.UIntImm": "tvm.tir.IntImm",
        "tvm.make.node": "tvm.ir.make_node",
        "tvm.make.range_by_min_extent": "tvm.ir.Range.from_min_extent",
        "tvm.call_pure_intrin": "tvm.tir.call_intrin",
        "tvm.tir.call_pure_intrin": "tvm.tir.call_intrin",
        "tvm.convert": "tvm.runtime.convert",
        "tvm.float32": '"float32"',
        "tvm.int32": '"int32"',
        "tvm.handle": '"handle"',
        "tvm.Function": "tvm.runtime.PackedFunc",
        "tvm.ndarray": "tvm.runtime.ndarray",
        "tvm.module": "tvm.runtime",
        "tvm.module.load": "tvm.runtime.load_module",
        "tvm.codegen": "tvm.target.codegen",
        "tvm.datatype": "tvm.target.datatype",
        "tvm.schedule.Buffer": "tvm.tir.Buffer",
        "tvm.schedule.IterVar": "tvm.tir.IterVar",
        "tvm.target.current_target": "tvm.target.Target.current",
        "tvm.get_env_func": "tvm.ir.EnvFunc.get",
        "tvm.arith.DeduceBound": "tvm.arith.deduce_bound",
        "tvm.arith.DetectClipBound": "tvm.arith.detect_clip_bound",
        "tvm.arith.DetectLinearEquation": "tvm.arith.detect_linear_equation",
        "tvm.arith.intset_vector": "tvm.arith.IntSet.vector",
        "tvm.arith.intset_interval": "tvm.arith.IntervalSet",
        **{
            f"{home}.{old}": new
            for home in ("tvm.ir_pass", "tvm.tir.ir_pass")
            for old, new in {
                "Simplify": "tvm.arith.Analyzer().simplify",
                "CanonicalSimplify": "tvm.arith.Analyzer().canonical_simplify",
                "Equal": "tvm.ir.structural_equal",
                "AttrsEqual": "tvm.ir.structural_equal",
                "AttrsHash": "tvm.ir.structural_hash",
                "PostOrderVisit": "tvm.tir.stmt_functor.post_order_visit",
                "IRTransform": "tvm.tir.stmt_functor.ir_transform",
                "Substitute": "tvm.tir.stmt_functor.substitute",
            }.items()
        },
        "tvm.relay.Module": "tvm.IRModule",
        "tvm.relay.module.Module": "tvm.IRModule",
        "tvm.relay.Op": "tvm.ir.Op",
        "tvm.relay.Kind": "tvm.ir.TypeKind",
        "tvm.relay.alpha_equal": "tvm.ir.structural_equal",
        "tvm.relay.analysis.alpha_equal": "tvm.ir.structural_equal",
        "tvm.relay.analysis.assert_alpha_equal": "tvm.ir.assert_structural_equal",
        "tvm.relay.analysis.structural_hash": "tvm.ir.structural_hash",
        "tvm.relay.build_config": "tvm.transform.PassContext",
        "tvm.relay.build_module.build_config": "tvm.transform.PassContext",
        "tvm.relay.transform.build_config": "tvm.transform.PassContext",
        "tvm.relay.fromtext": "tvm.relay.parse",
        "tvm.relay.vm.VirtualMachine": "tvm.runtime.vm.VirtualMachine",
        "tvm.relay.backend.vm.VirtualMachine": "tvm.runtime.vm.VirtualMachine",
        "tvm.relay.testing.ctx_list": "tvm.testing.enabled_targets",
        "tvm.relay.testing.config.ctx_list": "tvm.testing.enabled_targets",
    },
    "0.8": {
        "tvm.context": "tvm.device",
        "tvm.nd.context": "tvm.device",
        "tvm.runtime.context": "tvm.device",
        "tvm.runtime.ndarray.context": "tvm.device",
        "tvm.runtime.TVMContext": "tvm.runtime.Device",
        "tvm.contrib.graph_runtime": "tvm.contrib.graph_executor",
        "tvm.contrib.debugger.debug_runtime": "tvm.contrib.debugger.debug_executor",
        "tvm.relay.backend.graph_runtime_codegen": "tvm.relay.backend.graph_executor_codegen",
        "tvm.relay.backend.compile_engine": "tvm.relay.backend.te_compiler",
        "tvm.contrib.util": "tvm.contrib.utils",
        "tvm.autotvm.util": "tvm.autotvm.utils",
        "tvm.topi.util": "tvm.topi.utils",
        "tvm.topi.nn.util": "tvm.topi.nn.utils",
        "tvm.tir.For.Serial": "tvm.tir.ForKind.SERIAL",
        "tvm.tir.For.Parallel": "tvm.tir.ForKind.PARALLEL",
        "tvm.tir.For.Vectorized": "tvm.tir.ForKind.VECTORIZED",
        "tvm.tir.For.Unrolled": "tvm.tir.ForKind.UNROLLED",
        ".for_type": ".kind",
    },
    "0.11": {
        "tvm.script.asscript": "tvm.IRModule.script",
        "tvm.script.parser.from_source": "tvm.script.from_source",
        "tvm.tir.transform.MergeDynamicSharedMemoryAllocations": (
            "tvm.tir.transform.MergeSharedMemoryAllocations"
        ),
    },
}

LEGACY = (
    *moved("0.7", "tvm", "tvm.te", _TO_TE, "forward"),
    *moved("0.7", "tvm", "tvm.tir", _TO_TIR, "forward"),
    *moved("0.7", "tvm", "tvm.ir", "Range load_json save_json", "forward"),
    *moved("0.7", "tvm.relay.transform", "tvm.transform", _PASS_INFRASTRUCTURE, "forward"),
    *moved("0.7", "tvm.relay.ty", "tvm.ir", _TYPES, "forward"),
    *moved("0.7", "tvm.relay.contrib", "tvm.relay.nn", "adaptive_avg_pool2d", "forward"),
    *moved("0.7", "tvm.relay.contrib", "tvm.relay.nn", "adaptive_max_pool2d", "forward"),
    *removed("0.7", "tvm", "ir_pass tir.ir_pass relay.module"),
    *(
        Rename(since, old, new, "forward")
        for since, pairs in _RENAMED.items()
        for old, new in pairs.items()
    ),
)

BUILD_CONFIG = {
    "auto_unroll_max_step": ("tir.UnrollLoop", "auto_max_step"),
    "auto_unroll_max_depth": ("tir.UnrollLoop", "auto_max_depth"),
    "auto_unroll_max_extent": ("tir.UnrollLoop", "auto_max_extent"),
    "unroll_explicit": ("tir.UnrollLoop", "explicit_unroll"),
    "partition_const_loop": ("tir.LoopPartition", "partition_const_loop"),
    "double_buffer_split_loop": ("tir.InjectDoubleBuffer", "split_loop"),
    "detect_global_barrier": ("tir.detect_global_barrier",),
    "instrument_bound_checkers": ("tir.instrument_bound_checkers",),
    "disable_vectorize": ("tir.disable_vectorize",),
    "disable_assert": ("tir.disable_assert",),
    "restricted_func": ("tir.noalias",),
}
"""Each keyword of `tvm.build_config`, and its place in the `config` of a PassContext."""
