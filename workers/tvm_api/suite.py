"""Which file of TVM's `tests/python` tests which part of TVM."""

import re
from collections.abc import Sequence
from itertools import product
from pathlib import PurePosixPath

DATA_RELEASE = "0.26.0"
"""Its onnx, 1.22, is the last to ship ONNX's node tests as files."""

PASS_FILES = {
    "relax": "relax/test_transform_{}.py",
    "relay": "relay/test_pass_{}.py",
    "s_tir": "s_tir/transform/test_s_tir_transform_{}.py",
    "tirx": "tirx-transform/test_tir_transform_{}.py",
    "tir": "tir-transform/test_tir_transform_{}.py",
}
SCHEDULE_FILES = {
    "s_tir": "s_tir/schedule/test_tir_schedule_{}.py",
    "tir": "tir-schedule/test_tir_schedule_{}.py",
    "te": "te/test_te_schedule.py",
}
IMPORTER_FILES = {
    "relay.frontend.from_onnx": "frontend/onnx/test_forward.py",
    "relay.frontend.from_pytorch": "frontend/pytorch/test_forward.py",
    "relay.frontend.from_tflite": "frontend/tflite/test_forward.py",
    "from_onnx": "relax/test_frontend_onnx.py",
    "from_exported_program": "relax/test_frontend_from_exported_program.py",
    "from_fx": "relax/test_frontend_from_fx.py",
    "relax_dynamo": "relax/test_frontend_dynamo.py",
    "dynamo_capture_subgraphs": "relax/test_frontend_dynamo.py",
    "from_tflite": "relax/test_frontend_tflite.py",
}

_TESTED_AS = {
    "cache_read_write": "cache_inplace cache_read cache_write reindex_cache_write",
    "compute_at": "reverse_compute_at",
    "compute_inline": "reverse_compute_inline",
    "for_kind": "bind parallel unroll vectorize",
    "read_write_at": "read_at write_at",
    "reduction": "decompose_reduction",
    "set_dtype": "unsafe_set_dtype",
    "split_fuse": "add_unit_loop fuse split loop_transformation",
    "transform_layout": "transform_block_layout layout_transformation",
    "utilities": "annotate unannotate",
    "cse": "eliminate_common_subexpr",
    "convert_dataflow": "convert_to_dataflow",
    "decompose_ops": "decompose_ops_for_inference decompose_ops_for_training",
    "expand_tuple_args": "expand_tuple_arguments",
    "common_subexpr_elim": "common_subexpr_elim_tir",
    "compact_buffer_region": "compact_buffer_allocation",
    "hoist_if": "hoist_if_then_else",
    "narrow_datatype": "narrow_data_type",
    "plan_update_buffer_allocation_location": "plan_and_update_buffer_allocation_location",
    "profiling_instr": "instrument_profile_intrinsics profile_instrumentation",
    "simplify": "stmt_simplify",
    "vectorize": "vectorize_loop",
    "intset": "int_set",
    "index_linear_algebra": "index",
}
_STEMS = {name: stem for stem, names in _TESTED_AS.items() for name in names.split()}

_BY_SOURCE = (
    (
        r"/legalize_ops/(binary|ccl|grad|image|index|manipulate|nn|qdq|unary)\.",
        "relax/test_transform_legalize_ops_{}.py",
    ),
    (
        r"/legalize_ops/(?:search|statistical)()\.",
        "relax/test_transform_legalize_ops_search_statistical.py",
    ),
    (
        r"/legalize_ops/(?:create|datatype)()\.",
        "relax/test_transform_legalize_ops_create_datatype.py",
    ),
    (
        r"/legalize_ops/linear_algebra()\.",
        "relax/test_transform_legalize_ops_index_linear_algebra.py",
    ),
    (r"src/relax/transform/(?!utils|infer_)(\w+)\.cc", PASS_FILES["relax"]),
    (r"src/relax/ir/dataflow_(?:\w*rewriter)()\.cc", "relax/test_dataflow_rewriter.py"),
    (r"src/relax/ir/dataflow_(?:matcher|pattern)()\.cc", "relax/test_dataflow_pattern.py"),
    (r"src/relay/transforms/(?!type_infer|pattern_utils)(\w+)\.cc", PASS_FILES["relay"]),
    (r"src/s_tir/transform/(\w+)\.cc", PASS_FILES["s_tir"]),
    (r"src/tirx/transform/(?!ir_utils)(\w+)\.cc", PASS_FILES["tirx"]),
    (r"src/tir/transforms/(?!ir_utils)(\w+)\.cc", PASS_FILES["tir"]),
    (r"src/te/operation/(create_primfunc)\.cc", "te/test_te_{}.py"),
    (
        r"src/(?:arith|sym)/(\w+_simplify|int_set|iter_affine_map|const_int_bound|modular_set)\.cc",
        "sym/test_sym_{}.py",
    ),
    (
        r"src/.*/codegen_(llvm|cuda|metal|opencl|c_host|aarch64|arm)\.cc",
        "codegen/test_target_codegen_{}.py",
    ),
)
# An operator that refuses its operands is at fault only if no pass gave them to it.
_BY_OPERATOR = (
    (r"src/relax/op/tensor/(\w+)\.cc", "relax/test_op_{}.py"),
    (r"src/relax/op/nn/(convolution|pooling)\.cc", "relax/test_op_nn_{}.py"),
    (r"src/relax/op/(nn|image|vision|ccl)/", "relax/test_op_{}.py"),
    (r"src/relay/(op/|transforms/type_infer|analysis/type_solver)", "relay/test_type_infer.py"),
)


def file_for(template: str, name: str) -> str:
    """`name` is that of a pass or a schedule primitive, in snake case."""
    return f"tests/python/{template.format(_STEMS.get(name, name))}"


def schedule_dialect(source: str) -> str:
    """A key of `SCHEDULE_FILES`."""
    return "te" if "create_schedule" in source else "s_tir" if "s_tir" in source else "tir"


def tests_of(files: Sequence[str]) -> tuple[str, str] | None:
    """The component that a stack's files point to, and its tests. The innermost file comes last."""
    for table, file in product((_BY_SOURCE, _BY_OPERATOR), files[::-1]):
        for pattern, template in table:
            if found := re.search(pattern, file):
                return PurePosixPath(file).stem, file_for(template, found[1])
    return None
