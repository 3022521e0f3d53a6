"""The cost of a subtask when one thing is ten times its usual size. Every case runs the same number of subtasks."""
from frame import Load, Row, at_most, drive_muster, race

ORDER = 20
ROWS = [Row(f"CPU a subtask: {label}", "cpu_us", "µs", side=side, against=usual, must=at_most(1.3))
        for label, side, usual in [
            ("backlog of 50,000", "backlog", "usual"),
            ("50,000 in one task", "huge task", "5,000 a task"),
            ("200 endpoints a task", "endpoints", "usual"),
            ("5,000 endpoints configured", "configured", "usual"),
            ("25,000 finished tasks stored", "stored", "usual"),
            ("10 workers", "workers", "usual")]]
ROWS.append(Row("Redis's CPU a subtask: 10 workers", "redis_cpu_us", "µs", side="workers", against="usual",
                must=at_most(1.3)))


def with_stored_tasks(rig, load):
    site = rig.instant_site
    with rig.lab() as lab:
        fleet = lab.fleet().start(site.endpoints())
        drive_muster(fleet, site, Load(rig.size(25000), warmup=0, endpoints=1, fields={"endpoints": ["e0"]}))
        return drive_muster(fleet, site, load)


def measure(rig):
    site, tasks = rig.instant_site, rig.size(250)
    among_5000 = {"endpoints": site.endpoints(tags=["used"]) + site.endpoints(5000)[20:],
                  "types": {"default": {"endpoints": ["@used"]}}}
    loads = {
        "usual": Load(tasks, 10),
        "backlog": Load(10 * tasks),
        "5,000 a task": Load(1, 10, warmup=1, fields={"items": list(range(tasks))}),
        "huge task": Load(1, warmup=1, fields={"items": list(range(10 * tasks))}),
        "endpoints": Load(max(1, tasks // 10), 10, warmup=25, endpoints=200),
        "configured": Load(tasks, 10, config=among_5000),
        "workers": Load(tasks, 10, workers=10),
    }
    figures = {name: race(rig, site, load)["muster"] for name, load in loads.items()}
    return {**figures, "stored": with_stored_tasks(rig, loads["usual"])}
