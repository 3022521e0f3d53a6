"""A shop that lists a day's orders a page at a time, and gives each one's details apart. It wants a bearer token.

    GET /shop/orders?day=2026-01-05[&after=<cursor>]
    GET /shop/orders/<id>
"""
from messages import Reply, Request, json_reply, refusal

TOKEN = "demo-shop-token"
PAGE_SIZE = 3

ORDERS: list[dict[str, object]] = [
    {"id": "A-1041", "day": "2026-01-04", "customer": "Hale & Daughters", "total": 54.25, "state": "delivered"},
    {"id": "A-1042", "day": "2026-01-05", "customer": "Café Lumière", "total": 19.99, "state": "delivered"},
    {"id": "A-1043", "day": "2026-01-05", "customer": "Okafor Tools", "total": 240.75, "state": "shipped"},
    {"id": "A-1044", "day": "2026-01-05", "customer": "青山书店", "total": 88.15, "state": "shipped"},
    {"id": "A-1045", "day": "2026-01-05", "customer": "Hale & Daughters", "total": 12.45, "state": "packed"},
    {"id": "A-1046", "day": "2026-01-05", "customer": "Nordlys AS", "total": 410.05, "state": "packed"},
    {"id": "A-1047", "day": "2026-01-05", "customer": "Café Lumière", "total": 36.95, "state": "paid"},
    {"id": "A-1048", "day": "2026-01-05", "customer": "Ruiz Hermanos", "total": 73.35, "state": "paid"},
]


def list_orders(day: str, after: str) -> Reply:
    ids = [order["id"] for order in ORDERS if order["day"] == day and str(order["id"]) > after]
    page = ids[:PAGE_SIZE]
    return json_reply({"orders": [{"id": each} for each in page], "next": page[-1] if ids != page else None})


def serve(request: Request) -> Reply:
    if request.headers["Authorization"] != f"Bearer {TOKEN}":
        return refusal(401, "wrong token")
    if request.path == ["orders"]:
        return list_orders(request.parameters.get("day", ""), request.parameters.get("after", ""))
    for order in ORDERS:
        if request.path == ["orders", order["id"]]:
            return json_reply(order)
    return refusal(404, "no such order")
