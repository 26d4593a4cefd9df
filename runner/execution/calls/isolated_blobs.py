"""Handing a call's files to its child process, which has no connection to Redis."""

from typing import Any

from runner.blobs.blob_store import BlobStore
from runner.blobs.run_blobs import RunBlobs
from runner.common.errors import InputError
from runner.common.masking import Secrets
from runner.common.references import decode
from runner.common.settings import Limits, Settings
from runner.execution.calls.call import Call
from runner.tools import Tool, ToolContext
from runner.workflow.values import encode_result

_NO_LIMITS = Limits.model_construct(max_value_bytes=2**62, max_nesting=300)


def describe_call(call: Call) -> dict[str, object]:
    request: dict[str, object] = {"args": encode_result(call.args, _NO_LIMITS, "the arguments")}
    if call.blobs:
        request["secrets"] = call.blobs.secrets.known
        try:
            request["folder"] = call.blobs.folder()
        except InputError as error:  # It matters only if the tool gives a file.
            request["refusal"] = str(error)
    return request


def call_from(request: dict[str, Any], tool: Tool, ctx: ToolContext, settings: Settings) -> Call:
    def folder() -> str:
        if "folder" not in request:
            raise InputError(request.get("refusal", "this call cannot give a file"))
        return str(request["folder"])

    secrets = Secrets()
    for name, value in request.get("secrets", ()):
        secrets.include({name: value})
    call = Call(tool, decode(request["args"]), ctx, settings)
    call.blobs = RunBlobs(BlobStore(settings), secrets, folder)
    return call
