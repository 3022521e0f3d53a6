"""Six depots that list their check-ins, and agree on little else.

    POST /depots/<name>/checkins    {"from": "2026-01-01"}
"""
import gzip
import time
from collections.abc import Callable
from datetime import datetime

from messages import Reply, Request, json_reply, refusal, to_json

SLOW_S = 2

# When (UTC), who, and how many parcels.
CHECKINS = {
    "north": [("2025-12-30 16:45", "Ingrid Berg", 9), ("2026-01-05 07:58", "Ingrid Berg", 14),
              ("2026-01-05 11:20", "Olu Adeyemi", 31)],
    "south": [("2026-01-05 08:12", 'Rosa "Ro" Marín', 22), ("2026-01-05 13:05", "Tomás Vidal", 7)],
    "beijing": [("2026-01-05 01:30", "王芳", 48), ("2026-01-05 09:41", "李镕", 36)],
    "east": [("2026-01-05 10:03", "Priya Nair", 18), ("2026-01-05 14:27", "Kenji Mori", 25)],
}


def checkins(depot: str, since: str, spell: Callable[[datetime], object]) -> list[dict[str, object]]:
    return [{"time": spell(datetime.fromisoformat(f"{when}+00:00")), "driver": driver, "parcels": parcels}
            for when, driver, parcels in CHECKINS[depot] if when >= since]


def envelope(rows: object) -> dict[str, object]:
    return {"code": 0, "data": {"list": rows}}


def north(since: str) -> Reply:
    """Does it by the book."""
    return json_reply(envelope(checkins("north", since, datetime.isoformat)))


def south(since: str) -> Reply:
    """Sends JSON inside a string, and dates with slashes."""
    return json_reply(envelope(to_json(checkins("south", since, lambda when: f"{when:%Y/%m/%d %H:%M:%S}"))))


def beijing(since: str) -> Reply:
    """Speaks GBK without saying so, and counts milliseconds."""
    return Reply(to_json(envelope(checkins("beijing", since, lambda when: int(when.timestamp()) * 1000))).encode("gbk"))


def east(since: str) -> Reply:
    """Is slow, compresses, counts seconds, and has an envelope of its own."""
    time.sleep(SLOW_S)
    text = to_json({"code": 0, "checkins": checkins("east", since, lambda when: int(when.timestamp()))})
    return Reply(gzip.compress(text.encode()), headers={"Content-Type": "application/json", "Content-Encoding": "gzip"})


def west(_: str) -> Reply:
    """Has no check-ins, which it spells as an empty string."""
    return json_reply(envelope(""))


def harbour(_: str) -> Reply:
    """Is broken."""
    return refusal(500, "database is locked")


DEPOTS = {depot.__name__: depot for depot in (north, south, beijing, east, west, harbour)}


def serve(request: Request) -> Reply:
    if request.path[1:] != ["checkins"] or request.path[0] not in DEPOTS:
        return refusal(404, "no such depot")
    return DEPOTS[request.path[0]](str(request.body.get("from", "")))
