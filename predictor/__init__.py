"""The model at build time."""

import os

SHIPPED_MODEL = os.path.join(os.path.dirname(__file__), "models", "default.onnx")
