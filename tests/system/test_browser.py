"""The dashboard, the browser client and the Vue example, in one real Chromium. Any console error fails a test."""
import csv
import datetime
import json
import signal
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from browser import Browser, card
from harness import ROOT, Cluster, Reply, free_port, is_listening, new_id, program, stays, wait_for
from histories import History

MARKUP = '<img src=x onerror="console.error(1)"></td><script>console.error(2)</script>{{1+1}}'
ODD_NAME = "<b>北京</b> a/b?c#d%41"
APP, OPERATOR = "app-0123456789abcdef", "operator-0123456789abcdef"
NORTH_ROWS = '[{"n":1,"price":19.90,"note":%s},{"n":3,"price":12345678901234567890}]' % json.dumps(MARKUP)
ROWS, ERRORS, TIMELINE, PROGRESS = map(card, ("Rows", "Errors", "Timeline", "Progress"))


@pytest.fixture(scope="module")
def fleet(module_fleet, module_endpoints):
    endpoints = [module_endpoints.add(name) for name in ("north", "slow", ODD_NAME)]
    merge = {"source": "depot", "sort": ["n"]}
    config = {"defaults": {"retries": 0}, "endpoints": endpoints,
              "types": {"default": {}, "checkins": {"description": MARKUP, "merge": merge}},
              "listeners": [{"name": "audit", "on": ["task.rejected"], "url": module_endpoints.add("audit").url}]}
    flags = "--history", module_fleet.directory / "history.db"
    return module_fleet.start(config, listen=True, dispatcher_flags=flags)


@pytest.fixture(scope="module")
def chromium(module_lab):
    browser = Browser(module_lab)
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.complaints() == []


@pytest.fixture
def depots(fleet, module_endpoints):
    module_endpoints["north"].script(NORTH_ROWS)
    module_endpoints["slow"].script([{"n": 2, "price": 5}])
    module_endpoints[ODD_NAME].script(Reply(MARKUP, status=400))
    yield module_endpoints
    module_endpoints["slow"].release()


@pytest.fixture
def site(fleet, depots):
    return fleet.dispatchers[0].url + "/"


@pytest.fixture
def link(module_lab, fleet, depots):
    """A way to the dispatcher that can be cut."""
    proxy = module_lab.proxy(fleet.dispatchers[0])
    proxy.site = f"http://127.0.0.1:{proxy.port}/"
    return proxy


def sees_state(browser, state):
    wait_for(lambda: browser.text(f"{PROGRESS} .badge") == state, f"the task shows as {state}")


def sees_column(browser, title, within, values):
    wait_for(lambda: browser.column(title, within) == values, f"the column {title} holds {values}")


def with_client(browser, site, script, *arguments):
    """Runs a script in which `muster` is a client, and `failure(promise)` describes a rejection."""
    browser.expect_failed_requests("/favicon.ico")
    browser.open(site + "healthz")
    return browser.evaluate("""
        const { Muster, MusterError, asText } = await import("/muster.js");
        const muster = new Muster();
        const failure = (promise) => promise.then(() => "fulfilled",
            (error) => error instanceof MusterError ? [error.status, error.code, error.message] : error.name);
    """ + script, *arguments)


# The dashboard

def test_a_query_goes_from_the_form_to_the_final_table(browser, site, depots):
    depots["slow"].hold()
    query = '{"price": 19.90, "id": 12345678901234567890}'
    browser.open(site + "#/query")
    browser.see("checkins")
    browser.find("Type").send_keys("checkins")
    browser.see(MARKUP)
    browser.fill("Query", query)
    browser.click("Submit")

    sees_column(browser, "n", ROWS, ["1", "3"])
    sees_column(browser, "State", TIMELINE, ["succeeded", "running", "failed"])
    browser.see("2 rows so far")
    assert depots["north"].requests[-1].body == query.encode()

    depots["slow"].release()
    sees_state(browser, "end")
    sees_column(browser, "price", ROWS, ["19.90", "5", "12345678901234567890"])
    assert browser.table(ROWS)[0] == {"n": "1", "price": "19.90", "note": MARKUP, "depot": "north"}
    sees_column(browser, "It answered", ERRORS, [MARKUP])
    assert browser.column("Endpoint", ERRORS) == [ODD_NAME]
    assert browser.evaluate("return document.querySelectorAll('main img, main script, td b').length") == 0


def test_the_form_explains_bad_input_and_keeps_it(browser, site):
    browser.expect_failed_requests("/v1/tasks .* 400")
    browser.open(site + "#/query")
    browser.fill("Query", '1, "id": "other"')
    browser.click("Submit")
    browser.see("Query is not JSON")

    browser.fill("Query", json.dumps(MARKUP))
    browser.click("More fields")
    browser.fill("Endpoints", "nort")
    browser.click("Submit")
    browser.see('"nort"', "[role=alert]")

    browser.click("Refused")
    browser.see("unknown_endpoint")
    assert json.dumps(MARKUP) in browser.column("Start of the text")[0]
    browser.click("Try a query")
    assert browser.find("Endpoints", "main").get_property("value") == "nort"


def test_a_task_is_cancelled_and_retried(browser, site, fleet, depots):
    depots["slow"].hold()
    task = fleet.submit(type="checkins", endpoints=["north", "slow"])
    fleet.wait_until_admitted(task)
    browser.open(f"{site}#/task?id={task}")
    browser.see("1 of 2 settled")

    browser.click("Cancel")
    sees_state(browser, "error")
    sees_column(browser, "Code", ERRORS, ["cancelled"])

    depots["slow"].release()
    browser.click("Retry failures")
    sees_state(browser, "end")
    sees_column(browser, "n", ROWS, ["1", "2", "3"])
    assert "round 2" in browser.text() and "kept from round 1" in browser.text(TIMELINE)
    assert browser.table(ERRORS) == []


def test_rows_and_subtasks_are_paged(browser, site, fleet, depots):
    depots["north"].script(lambda request: request.body)
    task = fleet.run(endpoints=["north"], items=list(range(120)))
    browser.open(f"{site}#/task?id={task}")
    for button, numbers in ("Next", range(50, 100)), ("Last", range(100, 120)), ("First", range(50)):
        browser.click(button, ROWS)
        sees_column(browser, "value", ROWS, list(map(str, numbers)))
    browser.click("Last", TIMELINE)
    sees_column(browser, "#", TIMELINE, list(map(str, range(100, 120))))


def test_the_overview_follows_the_fleet(browser, site, fleet, depots):
    browser.open(site)
    sees_column(browser, "Process", card("Workers"), [str(fleet.worker.pid)])
    assert "default" in browser.column("Pool", card("Pools"))
    browser.see("succeeded 0", card("Subtasks a second"))

    depots["slow"].hold()
    fleet.run(endpoints=["north"], items=[1] * 20)
    fleet.submit(endpoints=["slow"], items=[1, 2, 3])
    wait_for(lambda: browser.text(card("Subtasks a second") + " .good b") != "0")
    browser.see("running 3", card("Backlog of subtasks"))


def test_an_endpoint_is_paused_and_resumed(browser, site, fleet, depots):
    browser.open(site + "#/endpoints")
    sees_column(browser, "Listener", card("Listeners"), ["audit"])
    browser.fill("Filter by name", "北京")
    sees_column(browser, "Endpoint", card("Health"), [ODD_NAME])
    browser.click(f"Pause {ODD_NAME}")
    browser.see("paused", card("Health"))
    task = fleet.submit(endpoints=[ODD_NAME])
    sees_column(browser, "Waiting", card("Health"), ["1"])

    browser.press(Keys.ENTER)  # The button, now Resume, still has the focus.
    assert fleet.wait(task) == "error"
    browser.see(task, card("Recent errors"))


def test_an_endpoint_that_hangs_is_not_shown_as_idle(browser, lab, endpoints):
    own = lab.fleet().start([endpoints.add("hung"), endpoints.add("unused")], listen=True)
    endpoints["hung"].hold()
    own.submit(endpoints=["hung"])
    browser.open(f"{own.dispatchers[0].url}/#/endpoints")
    sees_column(browser, "Health", card("Health"), ["no answer yet", "idle"])
    browser.open("about:blank")  # Before this fleet goes.


def test_lists_say_when_they_leave_out_a_shard(browser, lab, endpoints):
    cluster = Cluster(lab, replicas=False)
    own = lab.fleet(cluster, shards=3).start([endpoints.add("a")], listen=True)
    task = own.run(id="{muster.0.shard}kept")
    browser.open(f"{own.dispatcher.url}/#/tasks")
    browser.see(task)
    assert "shard is down" not in browser.text()

    cluster.primary_of("{muster.1.shard}").kill()
    for view, words in ("Tasks", "tasks"), ("Refused", "refusals"), ("Endpoints", "figures, limits and pauses"):
        browser.click(view)
        browser.see(f"1 shard is down. Its {words} are missing here.")
    browser.open("about:blank")


def test_a_shard_that_comes_back_is_no_burst_of_work(browser, lab, redis_server, endpoints):
    own = lab.fleet(redis_server, shards=2).start([endpoints.add("a")], listen=True)
    own.run(id="{muster.1.shard}earlier", items=[0] * 100)
    counters, chart = "{muster.1.shard}:v1:counters", card("Subtasks a second")
    own.redis.rename(counters, "aside")
    own.redis.set(counters, "not a hash")
    browser.open(own.dispatcher.url)
    browser.see("Shard 1 cannot be read")
    browser.see("succeeded 0", chart)

    own.redis.rename("aside", counters)
    browser.see("100 subtasks succeeded")
    browser.see("succeeded 0", chart)
    assert browser.text(f"{chart} .levels").split() == ["2", "1", "0"]
    browser.open("about:blank")


def test_the_overview_goes_on_after_an_internal_error(browser, lab, endpoints):
    browser.expect_failed_requests("/v1/stats .* 500")
    own = lab.fleet().start([endpoints.add("a")], listen=True)
    own.redis.set(own.key("v1:counters"), "not a hash")
    browser.open(own.dispatcher.url)
    browser.see("WRONGTYPE")

    own.redis.delete(own.key("v1:counters"))
    browser.see("Ongoing tasks")
    browser.open("about:blank")


def test_history_is_filtered_and_sums_up_failures(browser, site, fleet):
    good, bad = fleet.run(endpoints=["north"]), fleet.run(endpoints=[ODD_NAME], expect="error")
    browser.open(site + "#/history")
    wait_for(lambda: browser.click("Show") or {good, bad} <= set(browser.column("Task", card("Ended tasks"))))

    browser.click(ODD_NAME, card("Failures by endpoint"))
    wait_for(lambda: {good, bad} & set(browser.column("Task", card("Ended tasks"))) == {bad})
    assert browser.find("Failed endpoint").get_property("value") == ODD_NAME


def test_history_takes_typed_times_as_local_like_those_it_shows(browser, site, fleet):
    task = fleet.run(endpoints=["north"])
    now = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=8)))
    with browser.in_zone("Asia/Shanghai"):
        browser.open(f"{site}#/history?task={task}")
        browser.fill("Since", f"{now - datetime.timedelta(hours=1):%Y-%m-%d %H:%M}")
        browser.fill("Until", f"{now + datetime.timedelta(hours=1):%Y/%m/%d %H:%M:%S}")
        browser.click("Show")
        wait_for(lambda: browser.evaluate("return location.hash.includes('until=2')"))
        wait_for(lambda: browser.click("Show") or browser.column("Task", card("Ended tasks")) == [task])


def test_history_without_a_since_reaches_back_to_the_start(browser, site, fleet):
    history = History(fleet)
    history.catch_up()
    long_ago = int(datetime.datetime.now().timestamp() - 3 * 24 * 3600) * 1000
    history.sql("INSERT INTO tasks VALUES ('old', ?, ?, 1, 'default', 'end', 1, 1, 0, NULL, NULL, '1-0', NULL)",
                long_ago, long_ago)
    browser.open(site + "#/history?task=old")
    browser.see("No tasks match")
    browser.fill("Since", "")
    browser.click("Show")
    sees_column(browser, "Task", card("Ended tasks"), ["old"])


def test_history_shows_refusals(browser, site, fleet):
    task = fleet.run(endpoints=[MARKUP], expect="error")
    browser.open(f"{site}#/history?task={task}")
    wait_for(lambda: browser.click("Show") or browser.column("Its id", card("Refusals by code")) == [task])


def test_an_expired_task_leads_to_its_history(browser, site, fleet):
    browser.expect_failed_requests("/v1/tasks/.* 404")
    task = fleet.submit(endpoints=["north"], ttl="1s")
    wait_for(lambda: fleet.events("task.end", task) and not fleet.state(task))
    browser.open(f"{site}#/task?id={task}")
    browser.click("Look for it in the history")
    wait_for(lambda: browser.click("Show") or browser.column("Task", card("Ended tasks")) == [task])


def test_tokens_open_what_their_scope_allows(browser, fleet, depots):
    browser.expect_failed_requests("status of 40[13]|/v1/history.* 404")
    (fleet.directory / "tokens").write_text(f"{APP} app\n{OPERATOR} operator\n")
    guarded = fleet.start_dispatcher("--tokens", fleet.directory / "tokens", listen=True)
    browser.open(guarded.url)
    browser.click("Enter a token")
    browser.press(f" {APP} ", Keys.ENTER)
    browser.see("a token with more rights")

    browser.click("Try a query")
    wait_for(lambda: browser.evaluate("return document.querySelector('input[name=type]')"))
    browser.fill("Type", "checkins")
    browser.click("Submit")
    sees_state(browser, "end")
    sees_column(browser, "n", ROWS, ["1", "2", "3"])
    sees_column(browser, "Code", ERRORS, ["http_status"])
    browser.click("Download CSV")
    saved = wait_for(lambda: list(browser.downloads.glob("*.csv")))[0]
    rows = wait_for(lambda: list(csv.DictReader(saved.read_text("utf-8-sig").splitlines())))
    assert [row["price"] for row in rows] == ["19.90", "5", "12345678901234567890"] and rows[0]["note"] == MARKUP

    browser.click("Token")
    browser.press(OPERATOR, Keys.ENTER)
    browser.click("Tasks")
    browser.find(saved.stem)
    browser.driver.refresh()
    browser.click("History")
    browser.see("Start it with --history")

    browser.click("Token")
    browser.click("Forget mine")
    browser.see("needs a valid token")


def test_the_dashboard_outlasts_a_broken_connection(browser, link, fleet, depots):
    browser.expect_failed_requests("net::ERR_")
    depots["slow"].hold()
    task = fleet.submit(type="checkins")
    fleet.wait_until_admitted(task)
    browser.open(f"{link.site}#/task?id={task}")
    sees_column(browser, "n", ROWS, ["1", "3"])

    link.cut(new_connections_too=True)
    browser.see("The dispatcher does not answer")
    assert browser.column("n", ROWS) == ["1", "3"]
    depots["slow"].release()
    fleet.wait(task)
    link.heal()

    sees_column(browser, "n", ROWS, ["1", "2", "3"])
    assert "does not answer" not in browser.text()


def test_the_keyboard_is_enough(browser, site):
    def tab_to(name):
        control = browser.find(name)
        wait_for(lambda: browser.press(Keys.TAB) or browser.focused() == control, f"Tab reaches {name}")

    browser.open(site)
    tab_to("Try a query")
    browser.press(Keys.ENTER)
    tab_to("Query")
    browser.focused().send_keys("{}", Keys.CONTROL, Keys.ENTER)
    sees_state(browser, "end")
    assert browser.focused().tag_name == "main"
    tab_to("Retry failures")
    browser.press(Keys.SPACE)
    browser.see("round 2")


def test_live_updates_leave_typing_focus_and_selection_alone(browser, site, fleet):
    first = fleet.run(endpoints=["north"])
    browser.open(site + "#/tasks")
    browser.fill("Task id", "half typed")
    browser.find(fleet.run(endpoints=["north"]))
    browser.press(" and more")
    assert browser.find("Task id").get_property("value") == "half typed and more"

    link = browser.find(first)
    browser.evaluate("arguments[0].focus(); getSelection().selectAllChildren(arguments[0])", link)
    for task in [fleet.submit(endpoints=["north"]) for _ in range(50)]:
        fleet.wait(task)
    wait_for(lambda: len(browser.table()) == 51, "the row stays, though newer tasks fill the list")
    assert browser.focused() == link and browser.evaluate("return String(getSelection())").strip() == first


def test_live_updates_can_be_stopped(browser, site, fleet, depots):
    depots["slow"].hold()
    task = fleet.submit(endpoints=["slow"])
    fleet.wait_until_admitted(task)
    browser.open(f"{site}#/task?id={task}")
    browser.see("No rows yet")
    browser.click("Live")
    browser.see("Frozen", "header")
    stays(lambda: "0 of 1" in browser.text())  # A read that was under way ends meanwhile.
    depots["slow"].release()
    fleet.wait(task)
    stays(lambda: "0 of 1" in browser.text(), seconds=1.2)
    browser.click("Frozen")
    sees_state(browser, "end")


def test_no_view_is_wider_than_a_phone(browser, site, fleet):
    task = fleet.run(id=new_id().ljust(128, "x"), type="checkins")
    browser.open(site)
    with browser.narrowed(width=360):
        for page, heading in [("", "Workers"), ("endpoints", "Breaker"), ("tasks", "Reason"), ("refused", "latest"),
                              ("history", "Ended tasks"), ("query", "Submit"), (f"task?id={task}", "19.90")]:
            browser.open(f"{site}#/{page}")
            browser.see(heading)
            assert browser.evaluate("return document.documentElement.scrollWidth") <= 360, page


def test_wrong_addresses_are_explained(browser, site):
    browser.expect_failed_requests("/v1/tasks/.* 404")
    for page, words in ("constructor", "No such page"), ("task?id=%E0%", "Not found"), ("task?id=..", "cannot put"):
        browser.open(f"{site}#/{page}")
        browser.see(words)


# The client

def test_the_client_pages_and_keeps_numbers_as_written(browser, site):
    assert with_client(browser, site, """
        const { id } = await muster.submit({ type: "checkins" }, { wait: "30s" });
        const pages = await Array.fromAsync(muster.pages(id, { limit: 2, exact: true }));
        const plain = await muster.result(id);
        return [pages.map(({ rows }) => rows.map(({ price }) => asText(price))), plain.rows[0].price];
    """) == [[["19.90", "5"], ["12345678901234567890"]], 19.9]


def test_the_client_rejects_with_problems_and_aborts(browser, site, depots):
    browser.expect_failed_requests("status of 40[049]")
    depots["slow"].hold()
    refused, missing, conflict, *aborted = with_client(browser, site, """
        const { id } = await muster.submit({ endpoints: ["slow"] });
        return Promise.all([
            muster.submit({ quey: 1 }), muster.watch("nobody").next(), muster.retry(id),
            muster.status(id, { wait: "1m", signal: AbortSignal.timeout(50) }),
            Array.fromAsync(muster.watch(id, { signal: AbortSignal.timeout(200) })),
            muster.result(id, { signal: AbortSignal.abort() }),
        ].map(failure));
    """)
    assert refused[:2] == [400, "unknown_field"] and '"query"' in refused[2]
    assert (missing[:2], conflict[:2]) == ([404, "not_found"], [409, "conflict"])
    assert aborted == ["TimeoutError", "TimeoutError", "AbortError"]


def test_watching_reconnects_with_its_token(browser, module_lab, fleet, depots):
    browser.expect_failed_requests("net::ERR_")
    (fleet.directory / "app-token").write_text(f"{APP} app\n")
    link = module_lab.proxy(fleet.start_dispatcher("--tokens", fleet.directory / "app-token", listen=True))
    depots["slow"].hold()
    task = with_client(browser, f"http://127.0.0.1:{link.port}/", """
        muster.token = arguments[0];
        const { id } = await muster.submit({ endpoints: ["slow"] });
        window.seen = [];
        window.watching = (async () => {
            for await (const { state } of muster.watch(id, { onReconnect: ({ code }) => seen.push(code) })) {
                seen.push(state);
            }
        })();
        return id;
    """, APP)
    wait_for(lambda: browser.evaluate("return seen"))

    link.cut(new_connections_too=True)
    wait_for(lambda: browser.evaluate("return seen").count("unreachable") >= 2)
    depots["slow"].release()
    fleet.wait(task)
    link.heal()

    assert list(dict.fromkeys(browser.evaluate("await watching; return seen"))) == ["ongoing", "unreachable", "end"]


def test_watching_gives_up_a_silent_connection(browser, link, depots):
    browser.expect_failed_requests("net::ERR_")
    depots["slow"].hold()
    with_client(browser, link.site, """
        const { id } = await muster.submit({ endpoints: ["slow"] });
        const realTimeout = setTimeout;
        window.setTimeout = (callback, ms) => realTimeout(callback, ms / 50);
        window.statuses = muster.watch(id);
        await statuses.next();
    """)
    link.go_silent()
    depots["slow"].release()
    assert browser.evaluate("return (await Array.fromAsync(statuses)).at(-1).state") == "end"


# The Vue example

def test_the_vue_example_runs_the_depots_recipe(browser, lab):
    env = {"MUSTER_BIN_DIR": Path(program("muster")).parent, "TMPDIR": lab.directory}
    script = lab.spawn(ROOT / "deploy/vue/run.sh", env=env, cwd="/")
    page = script.wait_for_log("Open the page at", timeout=120)[0].split()[-1]
    script.wait_for_log("Ctrl-C")
    browser.open(page)
    browser.click("Search")

    browser.see("5 of 6 depots answered.")
    assert browser.column("Depot") == ["east", "south", "north", "east", "北京", "south", "north", "北京"]
    assert browser.table()[4] == {"Time": "2026-01-05 09:41", "Depot": "北京", "Driver": "李镕", "Parcels": "36"}
    assert "harbour failed: HTTP 500" in browser.text(card("Failed depots"))
    script.signal(signal.SIGINT)
    assert script.wait() == 0 and not is_listening(int(page.rstrip("/").rpartition(":")[2]))


@pytest.fixture
def vue_page(lab, fleet):
    port = free_port()
    api = fleet.start_dispatcher("--cors-origin", f"http://127.0.0.1:{port}", listen=True)
    lab.spawn(ROOT / "deploy/vue/serve.py", "--port", port, "--api", api.url).wait_until_ready()
    return f"http://127.0.0.1:{port}/"


def test_the_vue_page_grows_its_table_stops_and_asks_again(browser, vue_page, depots):
    depots["north"].script([{"n": 1, "driver": MARKUP}])
    depots["slow"].hold()
    browser.open(vue_page)
    browser.click("Search")
    sees_column(browser, "Driver", "main", [MARKUP])
    browser.see(f"{ODD_NAME} failed")
    wait_for(lambda: browser.evaluate("return document.querySelector('progress').position") == pytest.approx(2 / 3))

    browser.click("Stop")
    browser.see("slow failed")
    depots["slow"].release()
    browser.click("Ask them again")
    sees_column(browser, "Depot", "main", ["north", "slow"])


def test_the_vue_page_goes_on_after_a_read_of_the_rows_fails(browser, vue_page, depots):
    browser.open(vue_page)
    browser.evaluate("""
        const realFetch = fetch;
        window.isCut = true;
        window.fetch = (url, options) =>
            isCut && url.includes("/result") ? Promise.reject(new TypeError("cut")) : realFetch(url, options);
    """)
    browser.click("Search")
    wait_for(lambda: browser.text("[role=alert]"))

    browser.evaluate("isCut = false")
    browser.see("2 of 3 depots answered.")
    assert browser.column("Depot") == ["north", "slow", "north"] and not browser.text("[role=alert]")
