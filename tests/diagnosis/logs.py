import html
import shlex
import textwrap
from pathlib import Path

import yaml

from envbuilder.diagnosis.reading import excerpt_of_text
from envbuilder.diagnosis.scoring import diagnose
from envbuilder.host.targets import find_targets, parse_driver
from envbuilder.planning.constraints import parse_framework
from envbuilder.planning.planner import make_plan
from envbuilder.planning.recipes import find_recipe

HERE = Path(__file__).parent


def _load(path):
    return yaml.load(path.read_bytes(), yaml.CBaseLoader)


# One file a cause, with short logs by the confidence of their first finding.
FAULTY = [
    (log, path.stem, confidence)
    for path in sorted(HERE.glob("faulty/*.yaml"))
    for confidence, logs in _load(path).items()
    for log in logs
]
HEALTHY = [(log, words) for words, logs in _load(HERE / "healthy.yaml").items() for log in logs]

SMI = """\
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 390.116                Driver Version: 390.116                   |
|-------------------------------+----------------------+----------------------+
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |
|===============================+======================+======================|
|   0  GeForce GTX TIT...  Off  | 00000000:01:00.0 Off |                  N/A |
| 20%   40C    P8    15W / 250W |    100MiB / 12212MiB |      0%      Default |
+-------------------------------+----------------------+----------------------+
"""


def diagnosis_of(log):
    return diagnose(excerpt_of_text(log))


def verdicts(diagnosis):
    return [(finding.cause, finding.confidence) for finding in diagnosis.findings]


def plan_of(command):
    """What `envbuilder build` would plan from these words."""
    words = shlex.split(command)
    options = list(zip(words[2::2], words[3::2], strict=True))
    name, constraints = parse_framework(dict(options)["--framework"])
    gpus = [value for option, value in options if option == "--gpu"]
    targets = find_targets(gpus, parse_driver(dict(options)["--driver"]), (), None)
    return make_plan(find_recipe(name), targets, constraints)


def cut_at(width):
    return lambda log: "\n".join(
        line[start : start + width] for line in log.split("\n") for start in range(0, len(line), width)
    )


FORMS = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "flattened": lambda log: " ".join(log.split()),
    "coloured": lambda log: log.replace(" ", "\x1b[0m \x1b[1;31m"),
    "colours without escapes": lambda log: log.replace(" ", "[0m [1;31m"),
    "entities": lambda log: html.escape(html.escape(log)).replace(" ", "&nbsp;"),
    "progress bar": lambda log: " 10%|█    | 1/10\r 20%|██   | 2/10\r" + log,
    "cut at 40": cut_at(40),
    "cut at 80": cut_at(80),
    "wrapped at words": lambda log: "\n".join(textwrap.fill(line, 50) for line in log.split("\n")),
}
