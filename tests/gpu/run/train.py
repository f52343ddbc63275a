"""A training loop with NVTX ranges. Its last two steps also emit a range for each operator."""

import torch
from torch.cuda import nvtx

torch.manual_seed(1)
model = torch.nn.Sequential(torch.nn.Linear(512, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 8)).cuda()
inputs, labels = torch.randn(256, 512), torch.randint(8, (256,))
losses = []

for step in range(20):
    with torch.autograd.profiler.emit_nvtx(enabled=step >= 18), nvtx.range(f"step {step}"):
        with nvtx.range("load"):
            x, y = inputs.cuda(), labels.cuda()
        with nvtx.range("forward"):
            loss = torch.nn.functional.cross_entropy(model(x), y)
        with nvtx.range("backward"):
            model.zero_grad()
            loss.backward()
        with nvtx.range("update"), torch.no_grad():
            for weights in model.parameters():
                weights.add_(weights.grad, alpha=-0.1)
        losses.append(loss.item())

assert losses[-1] < losses[0]
