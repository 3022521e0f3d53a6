"""Checks of Muster's promises, made from outside."""
import json
import re

_SIZE_COMMANDS = {"string": "STRLEN", "list": "LLEN", "hash": "HLEN", "set": "SCARD", "zset": "ZCARD", "stream": "XLEN"}
_EXPIRY_TIMES = "local t = {} for i, key in ipairs(KEYS) do t[i] = redis.call('PTTL', key) end return t"


def keys_of(fleet, task):
    """The task's public keys that exist."""
    own = re.compile(re.escape(fleet.key_prefix + task) + r"(-\d+|-num|-error|:info|:result|:done)?")
    return sorted(key for key in fleet.redis.keys(f"{fleet.key_prefix}{task}*") if own.fullmatch(key))


def lifetimes_ms(fleet, keys):
    """Of keys on one shard, read in one step. -1 is for ever."""
    return fleet.redis.eval(_EXPIRY_TIMES, len(keys), *keys)


def check_complete(fleet, task):
    """A final task's keys agree with each other, and expire. Returns its answers."""
    name = fleet.key_prefix + task
    state, info, answers = fleet.state(task), fleet.info(task), fleet.answers(task)
    failures = [index for index, answer in enumerate(answers) if answer == "error"]
    endpoints = json.loads(info["endpoints"])
    assert state in ("end", "error")
    assert fleet.redis.lrange(f"{name}:done", 0, -1) == [state]
    assert fleet.settled(task) == len(answers)
    assert ("reason" in info) == (state == "error")
    assert sorted(int(field[6:]) for field in info if field.startswith("error:")) == failures
    assert sorted(fleet.failed(task)) == sorted(endpoints[index % len(endpoints)] for index in failures)
    keys = [name, f"{name}-num", f"{name}:info", f"{name}:done", *([f"{name}-error"] if failures else [])]
    keys += [f"{name}-{index}" for index, answer in enumerate(answers) if answer is not None]
    assert min(lifetimes_ms(fleet, keys)) > 0
    return answers


def check_echoed(fleet, task, items):
    """The task ends well, and each of its items has come back from an echoing endpoint."""
    assert fleet.wait(task) == "end", fleet.errors(task)
    assert [json.loads(answer) for answer in check_complete(fleet, task)] == list(items)


def footprint(fleet):
    """The size of every key that will not expire by itself, but for the two capped logs."""
    keys = [key for key in fleet.raw.keys() if not key.endswith((b":events", b":rejected"))]
    kinds = {key: fleet.redis.type(key) for key in keys if fleet.redis.pttl(key) == -1}
    return {key: fleet.redis.execute_command(_SIZE_COMMANDS.get(kind, "EXISTS"), key) for key, kind in kinds.items()}
