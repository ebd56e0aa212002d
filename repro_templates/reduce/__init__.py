"""Opens, edits and checks ONNX models for the minimizer, which sees only their outline."""
