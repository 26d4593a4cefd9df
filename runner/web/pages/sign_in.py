"""Signing in, which exchanges a token or a link's ticket for a cookie."""

from fastapi import APIRouter, Request, Response

from runner.web.credentials import SESSION_LIFE, Keys, same
from runner.web.pages.forms import Form
from runner.web.pages.rendering import go_to, render
from runner.web.permissions import needs

router = APIRouter()


@router.get("/sign-in")
def show(request: Request, ticket: str = "") -> Response:
    keys: Keys = request.app.state.keys
    if same(ticket, keys.ticket):
        return _signed_in(request, keys.token, "/")
    if request.state.visitor and ticket:
        return go_to("/")
    error = ticket and "That link is from before the server last started."
    return render(request, "sign_in", 401 if ticket else 200, next="/", error=error)


@router.post("/sign-in")
@needs("viewer")
def sign_in(request: Request, form: Form) -> Response:
    token, place = form.get("token", "").strip(), form.get("next", "/")
    if request.app.state.keys.by_token(token):
        return _signed_in(request, token, place)
    return render(request, "sign_in", 401, next=place, error="That is not the token.")


@router.post("/sign-out")
@needs("viewer")
def sign_out(request: Request) -> Response:
    response = go_to("/sign-in")
    response.delete_cookie(request.app.state.keys.cookie)
    return response


def _signed_in(request: Request, token: str, place: str) -> Response:
    keys: Keys = request.app.state.keys
    response = go_to(place)
    response.set_cookie(
        keys.cookie,
        keys.new_session(token),
        max_age=SESSION_LIFE,
        httponly=True,
        samesite="lax",
        secure="https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto")),
    )
    return response
