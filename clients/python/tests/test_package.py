import re
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1]
EXAMPLES = re.findall(r"```python\n(.*?)```", (PACKAGE / "README.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Return an empty folder into which the wheel, built from the source archive, was installed."""
    built, folder = tmp_path_factory.mktemp("dist"), tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", built, PACKAGE], check=True)
    [wheel] = built.glob("*.whl")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", folder, wheel], check=True
    )
    assert (folder / "pgreactive/py.typed").exists()
    return folder


@pytest.mark.parametrize("index", [0, 1], ids=["blocking", "asyncio"])
def test_the_readme_example_follows_the_demo_shop(stage, installed, index):
    example = installed / "example.py"
    example.write_text(EXAMPLES[index].replace("127.0.0.1:50051", stage(demo=True)["address"]))
    with subprocess.Popen([sys.executable, "-u", example], cwd=installed, stdout=subprocess.PIPE, text=True) as program:
        first, second = program.stdout.readline(), program.stdout.readline()
        program.kill()
    assert re.match(r"live \{.*'delivered': \d+", first)
    assert second.startswith("live {")
