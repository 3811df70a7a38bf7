"""Runs commands on a pretend GPU: the CPU's numbers, under CUDA's rules on where tensors may be.

    python -m harness.pretend_cuda "mesh train shapes -o run --device cuda" ...

It finds a tensor left on the wrong device. It says nothing of speed, memory or CUDA's own kernels.
"""

import shlex
import sys
from contextlib import nullcontext
from functools import partial

import torch
import torch._dynamo  # optimisers import it on first use, which must not be under the pretence
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU = torch.device("cuda", 0)
_ANY_PLACE = ("copy_", "_has_compatible_shallow_copy_type")


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


def _names_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class PretendCuda(TorchFunctionMode):
    """A tensor is on the GPU if its storage is marked so."""

    operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        if name in ("__set__", "_parse_to") or "autocast" in name:
            return function(*args, **kwargs)
        if name == "__get__":
            return self._attribute(args[0], function.__self__.__name__, function(*args))
        if name in ("to", "cpu"):
            return self._moved(function, args, kwargs)
        if _names_gpu(kwargs.get("device")):
            return self._placed(function(*args, **kwargs | {"device": "cpu"}).clone())
        tensors = _tensors((args, kwargs))
        if name in _ANY_PLACE or not any(map(_is_on_gpu, tensors)):
            return function(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU cannot become an array")
        operands = args[:1] if name in ("__getitem__", "__setitem__") else tensors  # indices may be anywhere
        if any(each.ndim and not _is_on_gpu(each) for each in operands) or kwargs.get("generator"):
            raise RuntimeError(f"{name} mixes the GPU and the CPU")
        result = function(*args, **kwargs)
        return result if kwargs.get("device") else self._placed(result)

    def _placed(self, result):
        self.operations += 1
        for tensor in _tensors(result):
            tensor.untyped_storage().on_gpu = True
        return result

    def _attribute(self, tensor, name, value):
        if not _is_on_gpu(tensor):
            return value
        if name == "grad":
            return self._placed(value)
        return {"device": GPU, "is_cpu": False, "is_cuda": True}.get(name, value)

    def _moved(self, function, args, kwargs):
        was = wanted = _is_on_gpu(args[0])
        for given in ["cpu"] if function.__name__ == "cpu" else [*args[1:], kwargs.get("device")]:
            if isinstance(given, str | torch.device | torch.Tensor):
                wanted = _is_on_gpu(given) if isinstance(given, torch.Tensor) else _names_gpu(given)
        args = ["cpu" if _names_gpu(each) else each for each in args]
        result = function(*args, **{key: "cpu" if _names_gpu(each) else each for key, each in kwargs.items()})
        result = result if was == wanted else result.clone()
        return self._placed(result) if wanted else result


def main(lines):
    from shapelift.cli.main import commands

    # These look at the real device.
    torch.cuda.is_bf16_supported = lambda **_: False
    torch.autocast = lambda *_, **__: nullcontext()
    torch.nn.utils.clip_grad_norm_ = partial(torch.nn.utils.clip_grad_norm_, foreach=False)
    adamw = torch.optim.AdamW
    torch.optim.AdamW = lambda *given, **named: adamw(*given, **named | {"fused": False, "foreach": False})
    for line in lines:
        with PretendCuda() as pretence:
            if commands(shlex.split(line), standalone_mode=False):
                sys.exit(f"{line}: failed")
        print(f"operations on the GPU: {pretence.operations}")


if __name__ == "__main__":
    main(sys.argv[1:])
