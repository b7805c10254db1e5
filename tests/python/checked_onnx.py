"""The backend onnxruntime, which logs what ONNX's own checker says of each model."""

from pathlib import Path

import onnx
import onnxruntime

from tensorcheck_adapters.backends.onnxruntime import make_backend
from tensorcheck_adapters.protocol import serve

session = onnxruntime.InferenceSession


def checked_session(model, options, providers):
    # A graph states the ranks that its nodes gave when run singly, and some are known to be wrong.
    is_single = (
        options.graph_optimization_level == onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    try:
        onnx.checker.check_model(model, full_check=is_single)
        verdict = "valid"
    except Exception as error:
        verdict = repr(error)
    with Path("checked.log").open("a") as log:
        print(verdict, file=log)
    return session(model, options, providers)


onnxruntime.InferenceSession = checked_session
serve(make_backend)
