"""A log as the probe writes it on one node."""

import json

from envbuilder.probe.events import FORMAT, MARK


def log(status="pass", *, gpus=1, code=None, events=None, facts=None):
    seen = [{"name": "NVIDIA A100", "compute_capability": "8.0"}] * gpus
    lines = [
        {"event": "start", "node": "its-own-name", "stages": ["gpu", "driver"]},
        {"event": "stage", "stage": "gpu", "status": "pass", "seconds": 1, "facts": {"gpus": seen}},
        {"event": "begin", "stage": "driver"},
        {
            "event": "stage",
            "stage": "driver",
            "status": status,
            "seconds": 1,
            "code": code,
            "facts": facts or {},
        },
        {"event": "end"},
    ]
    return "".join(f"{json.dumps({MARK: FORMAT, **line})}\n" for line in lines[:events])
