"""Signing in, which exchanges a token, a link or a provider's word for a session, and out."""

import base64
import re
from asyncio import to_thread
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from runner.common.errors import BriefrunError, InputError, NotFoundError
from runner.web.authentication import address_of, facing_strangers
from runner.web.credentials import SESSION_LIFE, Keys, same
from runner.web.pages.forms import Form
from runner.web.pages.rendering import go_to, local_path
from runner.web.pages.sign_in_form import sign_in_page
from runner.web.permissions import needs
from runner.web.provider import CALLBACK, Departure, Provider

router = APIRouter()
SECONDS_AT_PROVIDER = 900
LONGEST_PLACE = 2000


@router.get("/sign-in")
async def show(request: Request, ticket: str = "") -> Response:
    if not ticket:
        return sign_in_page(request, 200, "/")
    keys, cookie = _keys(request), _cookie(request)
    with facing_strangers():
        if new := await to_thread(keys.sign_in_by_link, cookie, ticket):
            return _with_cookie(request, new, "/")
        if await keys.by_cookie(cookie):
            return go_to("/")
    error = "That link has been used, or is over an hour old. `briefrun token link` prints another."
    return sign_in_page(request, 401, "/", error)


@router.post("/sign-in")
async def sign_in(request: Request, form: Form) -> Response:
    keys, token, place = _keys(request), form.get("token", "").strip(), form.get("next", "/")
    try:
        with facing_strangers():
            if await keys.by_token(token, address_of(request)):
                new = await to_thread(keys.sign_in_by_token, _cookie(request), token)
                return _with_cookie(request, new, place)
    except BriefrunError as error:
        return _refused(request, error, place)
    return sign_in_page(request, 401, place, "That is not a valid token.")


# A link leads here, since the Content-Security-Policy lets no form end up on another host.
@router.get("/sign-in/provider")
async def leave_for_provider(request: Request, next: str = "/") -> Response:
    place = local_path(next) if len(next) <= LONGEST_PLACE else "/"
    origin = f"{'https' if _is_secure(request) else 'http'}://{request.url.netloc}"
    try:
        url, departure = await _provider(request).depart(origin, place)
    except BriefrunError as error:
        return _refused(request, error, place)
    response = RedirectResponse(url, 303)
    kept = base64.urlsafe_b64encode(departure.model_dump_json().encode()).decode()
    name = _departure_cookie(request, departure.state)
    _set_cookie(request, response, name, kept, SECONDS_AT_PROVIDER, CALLBACK)
    return response


@router.get(CALLBACK)
async def return_from_provider(
    request: Request, state: str = "", code: str = "", error: str = ""
) -> Response:
    name, place = _departure_cookie(request, state), "/"
    try:
        provider, departure = _provider(request), _departure(request.cookies.get(name, ""), state)
        place = departure.place
        if error or not code:
            cause = request.query_params.get("error_description") or error or "it sent no code"
            raise InputError(f"the provider did not sign you in: {cause[:200]}")
        person = await provider.receive(departure, code)
        with facing_strangers():
            new = await to_thread(_keys(request).sign_in_by_provider, _cookie(request), person)
        response = _with_cookie(request, new, place)
    except BriefrunError as refusal:
        response = _refused(request, refusal, place)
    response.delete_cookie(name, CALLBACK)
    return response


@router.post("/sign-out")
@needs("viewer")
def sign_out(request: Request) -> Response:
    return _with_cookie(request, _keys(request).sign_out(_cookie(request)), "/sign-in")


def _keys(request: Request) -> Keys:
    keys: Keys = request.app.state.keys
    return keys


def _cookie(request: Request) -> str:
    return request.cookies.get(_keys(request).cookie, "")


def _provider(request: Request) -> Provider:
    provider: Provider | None = request.app.state.provider
    if not provider:
        raise NotFoundError("no sign-in provider is set up here")
    return provider


def _departure_cookie(request: Request, state: str) -> str:
    """Each tab that is at the provider has its own."""
    return f"{_keys(request).cookie}-{re.sub('[^A-Za-z0-9]', '', state)[:8]}"


def _departure(kept: str, state: str) -> Departure:
    with suppress(ValueError):
        departure = Departure.model_validate_json(base64.urlsafe_b64decode(kept))
        if departure.nonce and same(state, departure.state):
            return departure
    raise InputError("that sign-in took too long, or was not begun in this browser. Try again")


def _refused(request: Request, error: BriefrunError, place: str) -> Response:
    response = sign_in_page(request, error.http_status, place, str(error))
    response.headers.update(getattr(error, "headers", {}))
    return response


def _with_cookie(request: Request, cookie: str, place: str) -> Response:
    response = go_to(place)
    _set_cookie(request, response, _keys(request).cookie, cookie, int(SESSION_LIFE.total_seconds()))
    return response


def _set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int, path: str = "/"
) -> None:
    response.set_cookie(
        name, value, seconds, path=path, httponly=True, samesite="lax", secure=_is_secure(request)
    )


def _is_secure(request: Request) -> bool:
    return "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
