import re
import subprocess
import sys

import pytest
import torch

from corpora.layout import ROOT
from harness.pretend_cuda import PretendCuda
from shapelift.demo.segmenter import write_shapes


def test_the_pretence_notices_misplaced_tensors():
    with PretendCuda():
        there = torch.ones(2, device="cuda")
        with pytest.raises(RuntimeError, match="mixes"):
            there + torch.ones(2)
        with pytest.raises(TypeError, match="array"):
            there.numpy()
        assert (there + there).cpu().numpy().tolist() == [2, 2]


def test_networks_keep_their_tensors_on_the_device(tmp_path):
    write_shapes(tmp_path / "shapes", 3)
    data, run, out = (tmp_path / name for name in ("shapes", "run", "out"))
    lines = [
        f"mesh train {data} -o {run} --epochs 1 --base 32 --depth 1 --variants 1 --votes 1 --jobs 1",
        f"mesh predict {run} {min(data.glob('*.ply'))} -o {out}",
        f"sketch sample -n 1 -o {out}",
    ]
    command = [sys.executable, "-m", "harness.pretend_cuda", *(f"{line} --device cuda" for line in lines)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"operations on the GPU: \d{3}", done.stdout)) == len(lines)
