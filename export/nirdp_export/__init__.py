"""The training side of nirdp: networks, training, ONNX export and studies."""
