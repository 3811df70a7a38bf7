import subprocess
import sys

CALLER = """
from callee import amount
from shapelift.core.jit import kernel

@kernel
def add(x):
    return x + amount()

print(add(1), sum(add.stats.cache_hits.values()))
"""
CALLEE = "from shapelift.core.jit import inner\n\n@inner\ndef amount():\n    return {}\n"


def test_a_cached_kernel_is_reused_and_rebuilt_when_damaged_or_outdated(tmp_path, monkeypatch):
    def run():
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert run() == ["2", "0"]
    for pattern, length in (("*.nbc", 100), ("*.nbi", 0)):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:length])
        assert run() == ["2", "0"]
    assert run() == ["2", "1"]
    (tmp_path / "callee.py").write_text(CALLEE.format(5))
    assert run() == ["6", "0"]


def test_a_new_kernel_can_call_a_cached_one(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1).replace("inner", "kernel"))
    for code in ("import callee; callee.amount()", "import caller"):
        done = subprocess.run([sys.executable, "-Bc", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["2", "0"], done.stderr
