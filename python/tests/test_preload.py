"""Stock PyTorch under `tesselt run`. The checks themselves are in preloaded/."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from needs import need, need_module

pytestmark = pytest.mark.gpu

HERE = Path(__file__).parent
VLLM_BATCH_INVARIANT = {"CUBLAS_WORKSPACE_CONFIG": ":16:8", "CUBLASLT_WORKSPACE_SIZE": "1"}


class Run:
    def __init__(self, folder, selection, **environment):
        program = shutil.which("tesselt")
        need(program, "the tesselt program is not on the PATH")
        self.folder = folder
        command = [program, "run", "--serve-all", "--stats", "--record", folder / "problems.yaml", "--", sys.executable]
        command += ["-m", "pytest", "-q", "--tb=short", "--maxfail=6", "-p", "no:cacheprovider"]
        command += [HERE / "preloaded" / "test_served.py", "-k", selection]
        # The log's errors and reasons for forwarding appear beside a failure.
        environment = os.environ | environment | {"HIPBLASLT_LOG_MASK": "5", "TESSELT_TEST_FOLDER": str(folder)}
        with (folder / "output").open("w") as output:
            self.process = subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)

    def output(self):
        status = self.process.wait(timeout=600)
        text = (self.folder / "output").read_text()
        if status != 0:
            pytest.fail(f"exit status {status}:\n{text}", pytrace=False)
        return text


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """They start together, since most of their time goes on imports."""
    started = {
        "operators": Run(tmp_path_factory.mktemp("operators"), "not starved and not gpt2"),
        "gpt2": Run(tmp_path_factory.mktemp("gpt2"), "gpt2"),
        "starved": Run(tmp_path_factory.mktemp("starved"), "starved", **VLLM_BATCH_INVARIANT),
    }
    yield started
    for run in started.values():
        run.process.terminate()
        run.process.wait()


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 2**-8)])
def test_gpt2_trains_to_the_same_loss(runs, dtype, tolerance):
    need_module("transformers")
    expected = need_module("gpt2").losses(dtype)
    assert expected[-1] < expected[0] - 1
    runs["gpt2"].output()
    assert json.loads((runs["gpt2"].folder / dtype).read_text()) == pytest.approx(expected, rel=tolerance)


def test_every_operator_is_served_and_right(runs):
    assert re.search(r"tesselt: [1-9]\d* calls served, 0 forwarded", runs["operators"].output())
    assert "function: matmul" in (runs["operators"].folder / "problems.yaml").read_text()


def test_vllms_settings_give_batch_invariance(runs):
    assert re.search(r"tesselt: [1-9]\d* calls served, 0 forwarded", runs["starved"].output())
