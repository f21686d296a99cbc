"""Writes three logs, in which one route leaks connections after a release."""

import random
from pathlib import Path

ROUTES = ["/cart", "/search", "/checkout", "/orders/export", "/account", "/reviews"]
POOL_SIZE = 12


def incident():
    """The logs, and the answer."""
    dice = random.Random(2)
    gateway, app, pool, leaks = [], [], [], []
    for number in range(6000):
        at = f"2027-03-09T{8 + number // 3600:02}:{number // 60 % 60:02}:{number % 60:02}Z"
        trace, job = f"{dice.getrandbits(48):012x}", f"job-{dice.getrandbits(32):08x}"
        route, customer = dice.choice(ROUTES), f"c{dice.randrange(1000, 9999)}"
        release = f"4.{17 + number // 1300}.0"
        status = 200
        app.append(f"{at} INFO start {job} trace={trace} release={release}")
        if len(leaks) == POOL_SIZE:
            status = 503
            pool.append(f"{at} ERROR exhausted {job} waited_ms=5000")
        else:
            pool.append(f"{at} DEBUG acquire {job} waited_ms={dice.randrange(9)}")
            timed_out = dice.random() < 0.03
            if timed_out:
                status = 504
                app.append(f"{at} ERROR upstream time-out {job}")
            elif dice.random() < 0.1:
                app.append(f"{at} WARN slow query {job} ms={dice.randrange(800, 4000)}")
            if timed_out and route == "/orders/export" and number >= 2600:
                leaks.append({"route": route, "customer": customer, "release": release})
            else:
                pool.append(f"{at} DEBUG release {job} held_ms={dice.randrange(2, 900)}")
        gateway.append(f"{at} GET {route} status={status} customer={customer} trace={trace}")
    return {"gateway": gateway, "app": app, "pool": pool}, {**leaks[0], "leaked": len(leaks)}


if __name__ == "__main__":
    Path("logs").mkdir()
    for name, lines in incident()[0].items():
        Path(f"logs/{name}.log").write_text("\n".join(lines) + "\n")
