"""A fitted model as an ONNX file, which runs with no part of this package."""
