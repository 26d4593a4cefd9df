"""The FastAPI application: all the routes, behind the middleware."""

import asyncio
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from runner.client.client import Client
from runner.client.server_records import ServerRecords
from runner.common.errors import BriefrunError
from runner.common.settings import Settings
from runner.operations.provider_checks import wants_provider
from runner.web import api
from runner.web.authentication import AuthenticationMiddleware
from runner.web.credentials import Keys
from runner.web.error_responses import Problem, Refusal, refuse
from runner.web.hidden_addresses import HidingMiddleware
from runner.web.notes import take_note
from runner.web.pages.routers import PAGE_ROUTERS
from runner.web.permissions import check_role, role_for
from runner.web.provider import Provider


def make_app(client: Client, settings: Settings) -> FastAPI:
    records = ServerRecords(client)
    keys = Keys(records, settings)
    app = FastAPI(
        title="Briefrun",
        version=version("briefrun"),
        docs_url=None,  # These pages would load their scripts from another host.
        redoc_url=None,
        redirect_slashes=False,
        dependencies=[Depends(check_role), Depends(take_note)],
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.client, app.state.keys, app.state.closing = client, keys, asyncio.Event()
    app.state.settings = settings
    app.state.provider = Provider(settings) if wants_provider(settings) else None
    problem = {"model": Problem, "description": "What is wrong"}
    for router in api.ROUTERS:
        app.include_router(router, responses={"4XX": problem, "5XX": problem})
    for router in PAGE_ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (Refusal, BriefrunError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(HidingMiddleware, records)
    app.add_middleware(AuthenticationMiddleware, keys, settings)
    describe = app.openapi
    app.openapi = cache(lambda: _with_roles(describe(), app))  # type: ignore[method-assign]
    return app


def _with_roles(spec: dict[str, Any], app: FastAPI) -> dict[str, Any]:
    spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    spec["paths"]["/healthz"]["get"]["security"] = []
    for route in iter_route_contexts(app.routes):
        for method, operation in spec["paths"].get(route.path, {}).items():
            is_it = method.upper() in (route.methods or ())
            if route.endpoint and is_it and "security" not in operation:
                operation["x-role"] = role = role_for(route.endpoint, method.upper())
                said = operation.get("description", "")
                operation["description"] = f"{said}\n\nIt needs the role `{role}`.".lstrip()
    return spec | {"security": [{"token": []}]}
