"""The one background event loop on which scripted endpoints and proxies run."""
import asyncio
import functools
import inspect
import threading

from .wait import PATIENCE_S


@functools.cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="harness loop", daemon=True).start()
    return loop


async def resolved(value):
    return await value if inspect.isawaitable(value) else value


def on_loop(function):
    """Makes a function or coroutine function run on the loop, while its caller waits for the result."""
    @functools.wraps(function)
    def call(*arguments, **keywords):
        async def run():
            return await resolved(function(*arguments, **keywords))

        if threading.current_thread().name == "harness loop":
            return function(*arguments, **keywords)
        return asyncio.run_coroutine_threadsafe(run(), _loop()).result(PATIENCE_S)
    return call
