"""A server on the Python SDK. Each call answers with the values that the SDK handed it."""

import json

from mcp.server.fastmcp import FastMCP

server = FastMCP("deployer", log_level="ERROR")


@server.tool()
def deploy(
    targets: list[str],
    force: bool = False,
    replicas: int = 1,
    options: dict[str, bool] | None = None,
    limit: int | None = 1,
) -> str:
    wipe = bool(options and options.get("wipe"))
    return json.dumps([targets, force, replicas, wipe, limit], separators=(",", ":"))


server.run()
