"""Gives the check the wrong files and the unusual right ones in fooling.toml, and counts.

python benchmarks/studies/fooling.py [NAME...]
"""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
MAIN = 'if __name__ == "__main__":'


def tribench(command: str, folder: Path) -> str:
    words = [sys.executable, "-m", "tribench", *command.split()]
    return subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8").stdout


def write(case: dict[str, Any], folder: Path) -> None:
    task, framework, *exercise = case["new"].split()
    tribench(" ".join(["new", task, framework, "mine.py", *exercise]), folder)
    source = (folder / "mine.py").read_text("utf-8")
    for old, new in case.get("edits", []):
        if old.startswith("BLANK "):
            (old,) = re.findall(rf'raise NotImplementedError\("Blank {old[6:]} of.*', source)
        assert old in source, f"the shipped file no longer has {old!r}"
        source = source.replace(old, new, 1)
    tribench(f"new {task} {framework} answer.py", folder)
    for name in ("train_step", "fit"):  # a case that leaves these blank is about the other blanks
        function = re.compile(rf"^def {name}\(.*?\n\n\n", re.DOTALL | re.MULTILINE)
        for blank in (code for code in function.findall(source) if '"Blank ' in code):
            answer = (folder / "answer.py").read_text("utf-8")
            source = source.replace(blank, function.findall(answer)[0])
    (folder / "answer.py").unlink()
    source = source.replace(MAIN, f"{case.get('added', '')}\n\n{MAIN}")
    for name, text in {"mine.py": source, **CASES["neighbours"]}.items():
        (folder / name).write_text(text, "utf-8")


def failure(case: dict[str, Any]) -> str | None:
    """The first reason why one of its cells neither agrees nor is skipped."""
    with TemporaryDirectory() as folder:
        write(case, Path(folder))
        command = f"{case['command']} --impl mine.py --framework numpy --threads 1 --json"
        cells = json.loads(tribench(command, Path(folder)))["cells"]
    own = (cell for cell in cells if cell["implementation"] == "mine")
    return next((c["reason"] for c in own if c["verdict"] not in ("agrees", "skipped")), None)


if __name__ == "__main__":
    for kind in ("wrong", "right"):
        names = [name for name in CASES[kind] if name in (sys.argv[1:] or CASES[kind])]
        agreeing = 0
        for name in names:
            reason = failure(CASES[kind][name])
            agreeing += reason is None
            print(f"{kind} {name}: {reason or 'agrees'}", flush=True)
        print(f"Of {len(names)} {kind} files, {agreeing} agree.")
