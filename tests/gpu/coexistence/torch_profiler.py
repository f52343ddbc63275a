"""Runs regions.cu in Python, around and inside `torch.profiler`, which must record every kernel.

usage: torch_profiler.py LIBRARY regions-first|profiler-first
"""

import ctypes
import sys

library_path, order = sys.argv[1:]


def run_regions():
    assert ctypes.CDLL(library_path).run_regions() == 0


def check_profiler(includes_regions):
    import torch  # Not at the top, because it loads CUPTI.

    values = torch.zeros(1024, device="cuda")
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in range(10):
            values.cos_()
        if includes_regions:
            run_regions()
        torch.cuda.synchronize()
    names = [event.name for event in profiler.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    counts = {kernel: sum(kernel in name for name in names) for kernel in ("cos_kernel", "delay_kernel")}
    expected_counts = {"cos_kernel": 10, "delay_kernel": 120 if includes_regions else 0}
    assert counts == expected_counts, f"expected {expected_counts}, got {counts} among {set(names)}"


if order == "profiler-first":
    check_profiler(includes_regions=False)
run_regions()
check_profiler(includes_regions=True)
run_regions()
