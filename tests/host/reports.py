"""The ways in which people paste nvidia-smi's output, and what a test compares of the result."""

from envbuilder.host.smi import parse_report

PASTES = {
    "as printed": lambda text: text,
    "flattened": lambda text: " ".join(text.split()),
    "in a report": lambda text: (
        f"It fails on CUDA Version: 9.9, any idea?\n```\n{text}\n```\nThanks, 3 of us"
    ),
    "flattened in a report": lambda text: f"I ran it and got {' '.join(text.split())} Thanks",
    "quoted": lambda text: "".join(f"> {line}\r\n" for line in text.splitlines()),
    "from a web page": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
}


def summary(text):
    host = parse_report(text)
    return host and (host.driver and str(host.driver), [str(gpu.compute_capability) for gpu in host.gpus])
