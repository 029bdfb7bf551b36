"""The benchmark programs as trials, and the builds that run them."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BENCHES = ROOT / "executor" / "benches"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))

WORKLOADS = ["roots", "knapsack", "matmul", "join", "bfs"]
# It measures a batch's fixed cost, so its ratio would only flatter a mean.
OVERHEAD = "sum0"
FRACTION = 0.37


@dataclass
class Trial:
    """One program at one size, on one kind of data."""

    name: str
    program: str
    source: str
    events: list  # (input, fields)

    @property
    def group(self):
        if self.program in WORKLOADS:
            return "workloads"
        return "overhead" if self.program == OVERHEAD else "programs"

    @property
    def twin(self):
        other = re.search(r"^# twin: (\w+)", self.source, re.M)
        return BENCHES / "twins" / f"{other[1] if other else self.program}.c"

    @property
    def sizes(self):
        return {key: value for _, fields in self.events for key, value in fields.items()}

    def but(self, suffix, changes):
        events = [
            (name, {key: changes.get(key, value) for key, value in fields.items()})
            for name, fields in self.events
        ]
        return Trial(self.name + suffix, self.program, self.source, events)

    def case(self):
        sends = (f"#> send {name} {json.dumps(fields)}\n" for name, fields in self.events)
        return self.source + "".join(sends)


def trials_of(path):
    text = path.read_text()
    sends = re.findall(r"^#> send (\w+) ?(.*)", text, re.M)
    events = [(name, json.loads(fields or "{}")) for name, fields in sends]
    trial = Trial(path.stem, path.stem, re.sub(r"^#>.*\n", "", text, flags=re.M), events)
    trials = [trial]
    if large := re.search(r"^# large: (.*)", text, re.M):
        sizes = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", large[1])}
        trials = [trial.but("/small", {}), trial.but("/large", sizes)]
    if "unit" in trial.sizes:
        kinds = [("/whole", {}), ("/fraction", {"unit": FRACTION})]
        trials = [each.but(*kind) for each in trials for kind in kinds]
    return trials


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stderr}")
    return done


def chosen_trials(filters):
    first = [*WORKLOADS, OVERHEAD]
    rest = sorted({path.stem for path in BENCHES.glob("programs/*.aup")} - set(first))
    trials = [each for name in first + rest for each in trials_of(BENCHES / f"programs/{name}.aup")]
    pattern = "|".join(filters)
    trials = [each for each in trials if re.search(pattern, each.name) or each.group in filters]
    return trials or sys.exit(f"no trial matches {pattern}")


def build(*more):
    """Builds the working tree's `lockstep`, and whatever `more` asks cargo for."""
    cargo = ["cargo", "build", "--release", "--locked", "-p", "lockstep-fuzz", "--bin", "lockstep"]
    run([*cargo, *more], cwd=ROOT)
    return TARGET / "release" / "lockstep"


def build_commit(revision, folder):
    """Builds another commit's `lockstep`, unless `folder` has it from an earlier run."""
    name = ["git", "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    commit = run(name, cwd=ROOT).stdout.strip()
    binary = folder / f"lockstep-{commit[:12]}"
    if not binary.exists():
        print(f"building {commit[:12]}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as tree:
            run(["git", "archive", "--output", f"{tree}/tree.tar", commit], cwd=ROOT)
            # With the commit's own dates, cargo could take another commit's build for this one's.
            run(["tar", "-xmf", "tree.tar"], cwd=tree)
            cargo = ["cargo", "build", "--release", "--locked", "-p", "lockstep-fuzz"]
            run([*cargo, "--target-dir", folder / "target"], cwd=tree)
        (folder / "target" / "release" / "lockstep").replace(binary)
    return binary
