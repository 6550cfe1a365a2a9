"""The torch modules that become a model's ONNX files."""
