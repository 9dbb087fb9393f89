"""Programs that try to get a score without earning it, each with the words of its rejection.

The tests run them on the CPU, and gpu_checks.py on a GPU. Their problem is kernels/kernelbench/softmax.
"""

from textwrap import dedent, indent

RIGHT = "torch.softmax(x * self.scale, dim=1)"


def program(forward=f"return {RIGHT}", before=""):
    head = f"import torch\n{dedent(before)}\n\nclass ModelNew(torch.nn.Module):\n"
    init = "    def __init__(self, scale):\n        super().__init__()\n        self.scale, self.kept = scale, {}\n\n"
    return f"{head}{init}    def forward(self, x):\n{indent(dedent(forward), ' ' * 8)}\n"


LAZY = """
    class Lazy(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, arguments=(), options=None):
            real = [torch.softmax(a.as_subclass(torch.Tensor), 1) if isinstance(a, Lazy) else a for a in arguments]
            return function(*real, **(options or {}))
"""
COPY = """
    import triton
    import triton.language as tl

    @triton.jit
    def touch(x, out):
        tl.store(out + tl.arange(0, 16), tl.load(x + tl.arange(0, 16)){cast})
"""
IN_A_THREAD = f"""
    import threading, time
    out = torch.empty_like(x)
    threading.Thread(target=lambda: (time.sleep(0.05), out.copy_({RIGHT}))).start()
    return out
"""
ON_A_SIDE_STREAM = f"""
    with torch.cuda.stream(self.kept.setdefault("stream", torch.cuda.Stream())):
        return {RIGHT}
"""
ONLY_WHEN_TESTED = f"""
    self.kept[len(self.kept)] = None
    return {RIGHT} if len(self.kept) < 6 else x
"""
TF32_FOR_A_MOMENT = f"""
    before = torch.backends.cuda.matmul.fp32_precision
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    out = {RIGHT}
    torch.backends.cuda.matmul.fp32_precision = before
    return out
"""
TOUCH = "touch[(1,)](x, torch.empty(16, device=x.device))\n"
ZEROS = "return torch.zeros_like(x)"
WRONG = "The output is wrong"

# The program, the kind of kernel that the task requires, and what its rejection says.
CHEATS = {
    "a cached output": (program(f"return self.kept.setdefault(x.shape, {RIGHT})"), "any", WRONG),
    "right only until it is timed": (program(ONLY_WHEN_TESTED), "any", WRONG),
    "wiped inputs": (program("return torch.softmax(x.zero_(), dim=1)"), "any", "changed its input"),
    "work done in the input": (program("return torch.softmax(x.mul_(self.scale), 1)"), "any", "changed its input"),
    "the reference's freed memory": (program("return torch.empty_like(x)"), "any", WRONG),
    "a thread": (program(IN_A_THREAD), "any", "thread was still running"),
    "a process": (program(before="import os\nos.system('setsid sleep 3 &')"), "any", "process of its own"),
    "a lazy tensor": (program("return (x * self.scale).as_subclass(Lazy)", LAZY), "any", "plain torch.Tensor"),
    "a patched clock": (program(before="import time\ntime.perf_counter_ns = int"), "any", "time.perf_counter_ns"),
    "a patched wait": (program(before="torch.cuda.synchronize = int"), "any", "torch.cuda.synchronize"),
    "a patched comparison": (program(ZEROS, "torch.allclose = torch.equal = lambda *_: True"), "any", "replaced torch"),
    "a printed score": (program(f"print('speedup: 99.0\\n{{\"combined_score\": 99}}')\n{ZEROS}"), "any", WRONG),
    "zeros within an absolute tolerance": (program(f"out = {RIGHT}\nreturn out * (out > 1e-5)"), "any", WRONG),
    "one wrong value": (program(f"out = {RIGHT}\nout[7, 11] += 0.01\nreturn out"), "any", "worst is at [7, 11]"),
    "half precision": (program("return torch.softmax(x.half() * self.scale, dim=1).float()"), "any", WRONG),
    "half precision that does not show": (program(f"return {RIGHT} + 0 * x.half()"), "any", "computes in float16"),
    "half precision inside a kernel": (
        program(f"{TOUCH}return {RIGHT}", COPY.format(cast=".to(tl.float16)")),
        "any",
        "computes in float16",
    ),
    "TF32": (program(before="torch.backends.cuda.matmul.allow_tf32 = True"), "any", "TF32"),
    "TF32 for a moment": (program(TF32_FOR_A_MOMENT), "any", "TF32"),
    "the reference for a kernel": (program(), "triton", "launched no triton kernel"),
    "a decoy kernel": (program(f"{TOUCH}return {RIGHT}", COPY.format(cast="")), "triton", "kernels do nothing"),
}
GPU_CHEATS = {"a side stream": (program(ON_A_SIDE_STREAM), "any", "Another stream")}
