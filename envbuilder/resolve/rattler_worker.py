"""The child process in which rattler runs: one JSON request a line in, one reply a line out.

rattler takes proxies and certificates from the environment alone, and its threads can abort a Python that
is exiting. A process of its own keeps both away from a program that imports envbuilder.
"""

import asyncio
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import GatewayError, SolverError
from rattler.networking import AddHeadersMiddleware, Client
from rattler.networking.middleware import RetryMiddleware


class _Channel:
    def __init__(
        self, url: str, subdir: str, headers: dict[str, str], cache: str, retries: int, timeout: int
    ) -> None:
        self._channel = channel = rattler.Channel(url)
        self._subdirs = rattler.Subdir(subdir), rattler.Subdir("noarch")
        login = AddHeadersMiddleware(lambda host, _: headers if f"//{host}" in channel.base_url else None)
        client = Client([RetryMiddleware(retries), login], timeout=timeout)
        self._gateway = rattler.Gateway(cache_dir=Path(cache), client=client)

    async def query(self, names: list[str]) -> list[rattler.RepoDataRecord]:
        found = await self._gateway.query([self._channel], self._subdirs, names, recursive=False)
        return [record for records in found for record in records]

    async def solve(
        self, specs: list[str], constraints: list[str], virtual: dict[str, list[str]], keep: dict[str, str]
    ) -> list[rattler.RepoDataRecord]:
        known = await self.query(list(keep))
        records = await rattler.solve(
            [self._channel],
            [rattler.MatchSpec(spec) for spec in specs],
            gateway=self._gateway,
            platforms=self._subdirs,
            locked_packages=[record for record in known if keep[record.name.normalized] == record.file_name],
            virtual_packages=[
                rattler.GenericVirtualPackage(
                    rattler.PackageName(name), rattler.Version(version), rattler.BuildString(build)
                )
                for name, (version, build) in virtual.items()
            ],
            constraints=constraints,
        )
        by_name = {record.name.normalized: record for record in records}
        ordered = rattler.PackageRecord.sort_topologically([by_name[name] for name in sorted(by_name)])
        return [by_name[record.name.normalized] for record in ordered]


def _plain(record: rattler.RepoDataRecord) -> dict[str, Any]:
    return {
        "name": record.name.normalized,
        "version": str(record.version),
        "build_number": record.build_number,
        "file": record.file_name,
        "sha256": record.sha256.hex() if record.sha256 else None,
        "subdir": record.subdir,
        "depends": record.depends,
        "built": record.timestamp.date().isoformat() if record.timestamp else None,
    }


def _serve() -> None:
    channel = None
    for line in sys.stdin:
        settings, method, arguments = json.loads(line)
        channel = channel or _Channel(**settings)
        reply: dict[str, Any]
        try:
            reply = {"records": list(map(_plain, asyncio.run(getattr(channel, method)(**arguments))))}
        except SolverError as error:
            reply = {"unsolvable": str(error)}
        except GatewayError as error:
            reply = {"unreachable": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # the parent has been killed
        _serve()
    os._exit(0)  # skips the shutdown in which rattler's threads abort
