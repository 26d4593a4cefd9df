"""The pages of schedules: how their runs went, and when they fire next."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Request, Response

from runner.scheduling.schedule_views import Tick
from runner.web.pages.forms import Form
from runner.web.pages.rendering import go_to, render, url
from runner.web.permissions import needs
from runner.web.routing import Briefrun

router = APIRouter()
PAGE = 20
DAYS = 21
MOST_TICKS = 25 * DAYS
_WORST_FIRST = ("failed", "cancelled", "waiting", "skipped", "running", "pending", "queued", "done")


@dataclass(frozen=True)
class Night:
    day: date
    ticks: list[Tick]
    is_unread: bool
    """The schedule fires so often that this day's ticks were not all read."""

    @property
    def worst(self) -> Tick | None:
        ranked = (
            tick for outcome in _WORST_FIRST for tick in self.ticks if tick.outcome == outcome
        )
        return next(ranked, self.ticks[0] if self.ticks else None)

    @property
    def words(self) -> str:
        counts = [f"{n} {outcome}" for outcome, n in Counter(t.outcome for t in self.ticks).items()]
        counts += ["more that are not shown"] if self.is_unread else []
        return f"{self.day:%a %d %b}: {', '.join(counts) or 'no tick'}"


@router.get("/schedules")
def schedules(request: Request, client: Briefrun, after: str = "") -> Response:
    found = client.schedules.list(PAGE + 1, after)
    today = max((datetime.now(ZoneInfo(one.tz)).date() for one in found), default=date.today())
    days = [today - timedelta(days=back) for back in reversed(range(DAYS))]
    rows = [
        (one, _nights(client.schedules.ticks(one.name, MOST_TICKS), days)) for one in found[:PAGE]
    ]
    return render(
        request, "schedules", rows=rows, days=days, more=found[PAGE:] and found[PAGE - 1].name
    )


@router.get("/schedules/{name}")
def schedule(request: Request, client: Briefrun, name: str, before: str = "") -> Response:
    ticks = client.schedules.ticks(name, 51, before or None)
    older = ticks[50:] and ticks[49].at.isoformat()
    return render(
        request, "schedule", schedule=client.schedules.get(name), ticks=ticks[:50], older=older
    )


@router.post("/schedules/{name}/pause")
@needs("operator")
def pause(client: Briefrun, form: Form, name: str) -> Response:
    client.schedules.pause(name)
    return go_to(form.get("back", "/schedules"), f"Paused {name}.")


@router.post("/schedules/{name}/resume")
@needs("operator")
def resume(client: Briefrun, form: Form, name: str) -> Response:
    client.schedules.resume(name)
    return go_to(form.get("back", "/schedules"), f"Resumed {name}.")


@router.post("/schedules/{name}/trigger")
@needs("operator")
def trigger(client: Briefrun, name: str) -> Response:
    return go_to(url("runs", client.schedules.trigger(name).id))


def _nights(ticks: list[Tick], days: list[date]) -> list[Night]:
    """`ticks` are the latest, newest first."""
    by_day = defaultdict(list)
    for tick in ticks:
        by_day[tick.at.date()].append(tick)
        if tick.since:  # One record stands for a long gap.
            for day in (day for day in days if tick.since.date() <= day < tick.at.date()):
                by_day[day].append(tick)
    unread = ticks[-1].at.date() if len(ticks) == MOST_TICKS else date.min
    return [Night(day, by_day[day], day <= unread) for day in days]
