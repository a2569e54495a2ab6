"""What the experiments share: their inputs, the store of finished runs, and how a claim is judged."""

import hashlib
import pickle
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from threadpoolctl import threadpool_limits

HELD, FAILED, NOISE = "held", "did not hold", "within noise"


@dataclass(frozen=True)
class Study:
    data: Path
    labelled: Path
    results: Path
    figures: Path
    quick: bool
    jobs: int

    def size(self, full, quick):
        return quick if self.quick else full

    def runs(self, function, *argument_lists):
        """``function(study, *arguments)`` for each list, on one thread each, unless it is stored already."""
        missing = [arguments for arguments in argument_lists if not self._file(function, arguments).exists()]
        Parallel(min(self.jobs, max(len(missing), 1)), batch_size=1)(
            delayed(self._run)(function, arguments) for arguments in missing
        )
        return [pickle.loads(self._file(function, arguments).read_bytes()) for arguments in argument_lists]

    def run(self, function, *arguments):
        return self.runs(function, arguments)[0]

    def picture(self, figure, name, caption):
        """Saves a figure beside the page, and gives its Markdown."""
        self.figures.mkdir(parents=True, exist_ok=True)
        figure.savefig(self.figures / f"{name}.png", dpi=80, metadata={"Software": None})
        return f"![{caption}]({self.figures.name}/{name}.png)"

    def _run(self, function, arguments):
        with threadpool_limits(1):
            result = function(self, *arguments)
        file = self._file(function, arguments)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.with_suffix(".partial").write_bytes(pickle.dumps(result))
        file.with_suffix(".partial").replace(file)
        print(f"finished {function.__name__}{arguments}", file=sys.stderr)

    def _file(self, function, arguments):
        source = self.labelled if function.__module__.endswith("grey_wolf") else self.data
        key = hashlib.sha256(repr((str(source), self.quick, arguments)).encode()).hexdigest()[:16]
        return self.results / f"{function.__name__}-{key}.pickle"


@dataclass
class Section:
    title: str
    paragraphs: list = field(default_factory=list)
    # Each is the paper's claim, our result and the verdict.
    claims: list = field(default_factory=list)


def table(header, rows):
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def spread(shares):
    """Percentages as their mean and standard deviation."""
    return f"{100 * np.mean(shares):.1f} ± {100 * np.std(shares, ddof=1):.1f}"


def gain(better, worse):
    """The claim that ``better`` beats ``worse``, seed by seed, judged by a paired 95% interval."""
    differences = np.subtract(better, worse)
    half = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return interval(differences.mean(), differences.mean() - half, differences.mean() + half)


def interval(difference, low, high):
    verdict = HELD if low > 0 else FAILED if high < 0 else NOISE
    return f"{100 * difference:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f})", verdict


def fact(result, holds):
    return result, HELD if holds else FAILED
