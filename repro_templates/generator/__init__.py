"""The generator of cases. Each case is one call of one operator, which a reference accepts.

`mutations` varies a Call without knowing its operator. A frontend, `onnx_calls` or `torch_calls`,
says what the operator takes, rejects what is invalid, and writes a Call as a script.
"""
