"""What a station keeps, in one SQLite file. Nothing here imports numpy or ONNX Runtime."""
