import os
import subprocess
import sys
from pathlib import Path

from needs import need_module


def test_two_ranks_stay_equal(device, tmp_path):
    need_module("torch")
    script = Path(__file__).parent / "rank.py"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen([sys.executable, script, str(rank), tmp_path / "store", device], env=environment)
        for rank in range(2)
    ]
    try:
        assert [rank.wait(timeout=300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
