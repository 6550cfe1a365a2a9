"""Where training runs, and in what precision."""

import torch


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def teacher_dtype() -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is far slower than float32."""
    native = torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
