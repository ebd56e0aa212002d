"""The names of TVM's passes, from 0.19 on."""

_PLAIN = {
    "relax": """
    AdjustMatmulOrder AllocateWorkspace AnnotateTIROpPattern AttachAttrLayoutFreeBuffers
    AttachGlobalSymbol BundleModelParams CallTIRRewrite CanonicalizeBindings
    CombineParallelMatmul ComputePrimValue ConvertToDataflow DataflowUseInplaceCalls
    DeadCodeElimination DecomposeOpsForInference DecomposeOpsForTraining EliminateCommonSubexpr
    ExpandMatmulOfSum ExpandTupleArguments FastMathTransform FewShotTuning FoldBatchnormToConv2D
    FoldConstant FuseOps FuseTIR FuseTransposeMatmul InlinePrivateFunctions KillAfterLastUse
    LambdaLift LazyGetInput LazySetOutput LazyTransformParams LegalizeOps LiftTransformParams
    LowerAllocTensor LowerGPUIPCAllocStorage LowerRuntimeBuiltin MergeCompositeFunctions
    Normalize NormalizeGlobalVar OptimizeLayoutTransform RealizeVDevice RemovePurityChecking
    RemoveRedundantReshape RemoveUnusedOutputs RemoveUnusedParameters
    ReorderPermuteDimsAfterConcat ReorderTakeAfterMatmul RewriteCUDAGraph RewriteDataflowReshape
    RunCodegen SpecializePrimFuncBasedOnCallSite SplitLayoutRewritePreproc StaticPlanBlockMemory
    ToMixedPrecision ToNonDataflow TopologicalSort VMBuiltinLower VMShapeLower
    """,
    "relay": """
    AlterOpLayout AnnotateSpans BackwardFoldScaleAxis BatchingOps CanonicalizeCast
    CanonicalizeOps CapturePostDfsIndexInSpans CombineParallelBatchMatmul CombineParallelConv2D
    CombineParallelDense DeadCodeElimination DefuseOps DivToMul DynamicToStatic
    EliminateCommonSubexpr EtaExpand FakeQuantizationToInteger FastMath FirstOrderGradient
    FlattenAtrousConv FoldConstant FoldExplicitPadding FoldScaleAxis ForwardFoldScaleAxis
    FuseOps InferType Inline LambdaLift LazyGradientInit Legalize ManifestLifetimes
    MarkCompilerFunctionsAsExtern MergeCompilerRegions
    OutlineCompilerFunctionsWithExistingGlobalSymbols PartialEvaluate PartitionGraph
    RemoveUnusedFunctions SimplifyExpr SimplifyInference ToANormalForm ToBasicBlockNormalForm
    ToGraphNormalForm ToMixedPrecision
    """,
    "tir": """
    AnnotateDeviceRegions AnnotateEntryFunc AnnotateIrregularLoop ApplyLayoutTransforms
    BF16ComputeLegalize BF16StorageLegalize CanonicalizeLoop CoProcSync CombineContextCall
    CommonSubexprElim CommonSubexprElimTIR CompactBufferAllocation ConvertBlocksToOpaque
    ConvertForLoopsToSerial ConvertSSA DecorateDeviceScope DefaultGPUSchedule
    ExtractPrimFuncConstants FP8ComputeLegalize FP8StorageLegalize FlattenBuffer
    ForceNarrowIndexToInt32 HoistExpression HoistIfThenElse InferFragment InjectDoubleBuffer
    InjectPTXAsyncCopy InjectPTXLDG32 InjectPermutedLayout InjectPrefetch InjectRollingBuffer
    InjectSoftwarePipeline InjectVirtualThread InlinePrivateFunctions InstallDebugSpans
    InstrumentBoundCheckers InstrumentProfileIntrinsics LegalizePackedCalls LiftThreadBinding
    LoopPartition LowerAsyncDMA LowerAutoCopy LowerCrossThreadReduction LowerCustomDatatypes
    LowerDeviceKernelLaunch LowerDeviceStorageAccessInfo LowerInitBlock LowerIntrin
    LowerMatchBuffer LowerOpaqueBlock LowerTIRx LowerTIRxOpaque LowerTVMBuiltin
    LowerThreadAllreduce LowerVtcmAlloc LowerWarpMemory MakePackedAPI MakeUnpackedAPI
    ManifestSharedMemoryLocalStage MergeSharedMemoryAllocations
    PlanAndUpdateBufferAllocationLocation PointerValueTypeRewrite
    ReduceBranchingThroughOvercompute RemoveAssume RemoveNoOp RemoveStoreUndef
    RemoveWeightLayoutRewriteBlock RenormalizeSplitPattern RewriteUnsafeSelect Simplify
    SkipAssert SplitHostDevice StmtSimplify StorageRewrite TextureFlatten TilePrimitiveDispatch
    TransformMmaBufferLayout UnifyThreadBinding UnrollLoop UseAssumeToReduceBranches
    VectorizeLoop VerifyMemory VerifyVTCMLimit
    """,
}
_WITH_ARGUMENTS = """
    AlterOpImpl AnnotateTarget AttachExternModules BindParams BindSymbolicVars BindTarget
    ChangeBatch CollagePartition Conv2dToSparse Conv2dToSparse2 ConvertLayout
    Defunctionalization DenseToSparse FlexibleShapeDispatch FuseOpsByPattern IPCAllReduceRewrite
    InjectCopyIntrin InlineCompilerFunctionsBoundTo LiftAttrScope MergeComposite
    MetaScheduleTuneIRMod MetaScheduleTuneTIR NarrowDataType PlanDevices SimplifyFCTranspose
    SplitArgs SplitCallTIRByPattern StorageFlatten ThreadSync ToCPS UpdateParamStructInfo
    UpdateParamType UpdateVDevice
    """

PASSES = {dialect: frozenset(names.split()) for dialect, names in _PLAIN.items()}
"""By dialect, those that can be made with no arguments."""
NEED_ARGUMENTS = frozenset(_WITH_ARGUMENTS.split())
