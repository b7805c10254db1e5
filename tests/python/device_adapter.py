"""NumPy on a device that an index out of range leaves unusable for good, as it does a GPU.

The first word says when that shows, and a second one plants a mistake.
"""

import os
import sys

import numpy as np

from tensorcheck_adapters.backends.numpy import NumPy
from tensorcheck_adapters.protocol import serve

shows, mistake = [*sys.argv[1:], ""][:2]
ERROR = "device-side assert triggered"


class OnDevice(NumPy):
    failed = False

    def __init__(self):
        super().__init__()
        self.forks = shows != "unforked"
        if mistake == "clips":
            self.lines = self.lines | {"take": "np.take({a}, {b}, {axis}, mode='clip')"}
        if mistake == "asserts":
            self.scope["take"] = lambda x, i, axis: np.take(x, i + 99 * (i.size == 3), axis)
            self.lines = self.lines | {"take": "take({a}, {b}, {axis})"}

    def run(self, case):
        if self.failed and shows == "by-exit":
            os._exit(0)
        empty = {name: data for name, data in case["inputs"].items() if 0 in data["shape"]}
        lost = {"outcome": "refused", "step": -1, "message": ERROR, "tensors": empty}
        if self.failed:
            # Here its step is often the very one that must be refused.
            return lost | {"step": 0, "tensors": {}} if shows == "as-first-step" else lost
        reply = super().run(case)
        if reply["outcome"] == "refused" and mistake == "forgets":
            return reply | {"tensors": {}}
        self.failed = reply.get("message", "").startswith(
            "" if mistake == "breaks" and "message" in reply else "IndexError"
        )
        return lost if self.failed and shows == "on-reading" else reply


serve(OnDevice)
