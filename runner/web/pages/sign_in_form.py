"""The page that asks a stranger to sign in. It takes the place of any page that they ask for."""

from fastapi import Request, Response

from runner.web.pages.rendering import render


def sign_in_page(request: Request, status: int, place: str, error: str = "") -> Response:
    provider = request.app.state.provider
    return render(request, "sign_in", status, next=place, error=error, provider=provider)
