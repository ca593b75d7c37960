"""The official Python client does the main job, in both protocol eras. Usage: client.py BINARY"""

import asyncio
import json
import subprocess
import sys
from typing import Any

from mcp import Client, StdioServerParameters


async def use(client: Client, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert isinstance(result.structured_content, dict)
    return result.structured_content


async def main_job(binary: str, mode: str, version: str) -> None:
    async with Client(StdioServerParameters(command=binary), mode=mode) as client:
        assert client.protocol_version == version
        assert len((await client.list_tools()).tools) == 6
        for grade in ["reported", "measured", "proven"]:
            episode = json.loads(subprocess.check_output([binary, "example", grade]))
            decision = await use(client, "adjudicate_defensive_mutation", episode)
            assert decision["evidence"]["verdict"] == "PROMOTED"
            assert (await use(client, "verify_episode_evidence", {"evidence": decision}))["intact"]
        exported = await use(client, "export_immune_lineage_report", {})
        anchor = {"expectedHeadHash": decision["lineageEntry"]["entryHash"]}
        assert (await use(client, "verify_immune_lineage", exported | anchor))["intact"]
        assert (await client.call_tool("reset_state", {"ledger": None})).is_error
    print(f"ok: Python client, {version}")


asyncio.run(main_job(sys.argv[1], "legacy", "2025-11-25"))
asyncio.run(main_job(sys.argv[1], "auto", "2026-07-28"))
