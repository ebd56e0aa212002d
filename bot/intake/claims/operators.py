"""The ONNX operators that a text names, however spelled, and what it says of their inputs."""

import re
from collections import Counter

_REGISTRY = """
Abs Acos Acosh Add AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool
BatchNormalization Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor
BlackmanWindow Cast CastLike CausalConvWithState Ceil Celu CenterCropPad Clip Col2Im Compress Concat
ConcatFromSequence Constant ConstantOfShape Conv ConvInteger ConvTranspose Cos Cosh CumProd CumSum
DFT DeformConv DepthToSpace DequantizeLinear Det Div Dropout DynamicQuantizeLinear Einsum Elu Equal
Erf Exp Expand EyeLike Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm GlobalAveragePool
GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HammingWindow
HannWindow HardSigmoid HardSwish Hardmax Identity If ImageDecoder InstanceNormalization IsInf IsNaN
LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual LinearAttention Log LogSoftmax Loop
LpNormalization LpPool MatMul MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Mean
MeanVarianceNormalization MelWeightMatrix Min Mish Mod Mul Multinomial Neg NegativeLogLikelihoodLoss
NonMaxSuppression NonZero Not OneHot Optional OptionalGetElement OptionalHasElement Or PRelu Pad Pow
QLinearConv QLinearMatMul QuantizeLinear RMSNormalization RNN RandomNormal RandomNormalLike
RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp
ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare RegexFullMatch Relu Reshape
Resize ReverseSequence RoiAlign RotaryEmbedding Round STFT Scan Scatter ScatterElements ScatterND
Selu SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength
SequenceMap Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax SoftmaxCrossEntropyLoss Softplus
Softsign SpaceToDepth Split SplitToSequence Sqrt Squeeze StringConcat StringNormalizer StringSplit
Sub Sum SwiGLU Swish Tan Tanh TensorScatter TfIdfVectorizer ThresholdedRelu Tile TopK Transpose
Trilu Unique Unsqueeze Upsample Where Xor
"""
OPERATORS = frozenset(_REGISTRY.split())
_BY_SPELLING = {name.lower(): name for name in OPERATORS} | {
    **{f"{name}norm".lower(): f"{name}Normalization" for name in ("Batch", "Group", "Instance")},
    **{"layernorm": "LayerNormalization", "rmsnorm": "RMSNormalization"},
    **{"avgpool": "AveragePool", "globalavgpool": "GlobalAveragePool"},
}
_LONGEST_NAME = 4
"""In words, as in "reduce log sum exp"."""
_EVERYDAY = re.compile(
    "And|Or|Not|If|Where|Shape|Size|Constant|Identity|Range|Optional|Equal|Less|Greater|Loop|Unique"
    "|Attention|Mean|Log|Sign"
)
_WORD = re.compile(r"[A-Za-z][A-Za-z\d]*")
_CALLED_AN_OPERATOR = re.compile(r"[`\"']|\(| (op|operator|node|layer)s?\b")
_SETTING = re.compile(r"\b([a-z_]{1,40})`? ?= ?[`\"']?(\[[-\d., ]{1,60}\]|-?[\w.]{0,30}\w)")
_IDENTIFIER = re.compile(r"`([a-z_]{2,40})`|\b([A-Za-z]{1,20}(?:_[A-Za-z]{1,20}){1,5})\b")
_DTYPE = re.compile(r"\b(?:(?:float|fp)(?:16|32|64)|u?int(?:8|16|32|64)|bool|double)\b", re.I)
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,12}(?:\.\d{1,12}(?:e[-+]?\d{1,2})?|e[-+]?\d{1,2})(?!\.?\w)")
_OPSET = re.compile(
    r"\b(?P<before>(before|below|under|prior to|older than|pre)[ -])?opsets?(?:[ _]versions?)?"
    r"(?P<below> ?(<(?!=)|below|before|under|older than))?(?: up to)?\W{0,4}(?P<number>\d{1,2})\b"
    r"|\b(old(er)?|legacy|earl(y|ier)|low(er)?) opset",
    re.IGNORECASE,
)
_VALUES = {
    "nan": r"\bnans?\b|not.a.number",
    "inf": r"\binf(s|init[eyi]\w{0,2})?\b|∞",
    "zero": r"(?<![\w.])-0(\.0)?(?!\.?\d)|(negative|signed|sign of( the| a)?|minus) zero|signbit",
    "extreme": r"\b(overflow|underflow|denormal|subnormal|extreme|huge|tiny|large|FLT_M)"
    r"|\de\+?\d{1,3}\b",
    "empty": r"\bempty (tensor|input|axis|dim|batch)|zero.(size|length|extent)"
    r"|(size|length) (0|zero)",
}


def named_operators(title: str, prose: str) -> list[str]:
    """The likeliest. A name in the title counts more, and an everyday word least."""
    total: Counter[str] = Counter()
    for bonus, text in ((1, title), (0, prose)):
        words = list(_WORD.finditer(text))
        position, ranks = 0, Counter[str]()
        while position < len(words):
            name, length = _operator_at(
                [word[0] for word in words[position : position + _LONGEST_NAME]]
            )
            if name:
                first, last = words[position], words[position + length - 1]
                opens = re.search(
                    r"(^|[.?!\n\]]) *$", text[max(0, first.start() - 3) : first.start()]
                )
                compound = not name[1:].islower()
                exact = first[0] == name and not opens
                marked = bool(_CALLED_AN_OPERATOR.match(text, last.end()))
                if exact or marked or not _EVERYDAY.fullmatch(name):
                    rank = 4 * compound + 2 * (exact or marked) + 3 * bonus
                    ranks[name] = max(rank, ranks[name])
            position += length
        total += ranks
    return [name for name, rank in total.items() if rank == max(total.values())]


def _operator_at(words: list[str]) -> tuple[str | None, int]:
    for length in range(len(words), 0, -1):
        spelling = re.sub(r"([123]d|(?<=pool)ing)$", "", "".join(words[:length]).lower())
        if spelling in _BY_SPELLING:
            return _BY_SPELLING[spelling], length
    return None, 1


def operator_options(text: str) -> list[str]:
    """What the text gives to try, as the options of `repro_templates.templates.operator_search`."""
    dtypes = (d.lower().replace("fp", "float") for d in _DTYPE.findall(text))
    found = {
        "dtype": [dtype.replace("double", "float64") for dtype in dtypes],
        "opset": _opsets(text),
        "set": [f"{name}={value}" for name, value in _SETTING.findall(text)],
        "word": [max(found) for found in _IDENTIFIER.findall(text)],
        "number": [n for n in _NUMBER.findall(text) if not re.fullmatch(r"0\.[12]\d", n)],
        "values": [kind for kind, words in _VALUES.items() if re.search(words, text, re.I)],
    }
    return [f"--{name}={v}" for name, each in found.items() for v in list(dict.fromkeys(each))[:12]]


def _opsets(text: str) -> list[str]:
    """The first that the text numbers, since a later one is often where all is well; or `old`."""
    mentions = list(_OPSET.finditer(text))
    if found := next((each for each in mentions if each["number"]), None):
        return [str(int(found["number"]) - bool(found["before"] or found["below"]))]
    return ["old"] if mentions else []
