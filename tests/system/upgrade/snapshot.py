"""All of a Redis as commands in JSON. An RDB file would not load into an older server, or show in a diff."""
import json

_READERS = {
    b"string": lambda raw, key: [raw.get(key)],
    b"list": lambda raw, key: raw.lrange(key, 0, -1),
    b"set": lambda raw, key: sorted(raw.smembers(key)),
    b"hash": lambda raw, key: [word for pair in sorted(raw.hgetall(key).items()) for word in pair],
    b"zset": lambda raw, key: [word for member, score in raw.zrange(key, 0, -1, withscores=True, score_cast_func=bytes)
                               for word in (score, member)],
}
_WRITERS = {b"string": b"SET", b"list": b"RPUSH", b"set": b"SADD", b"hash": b"HSET", b"zset": b"ZADD"}


def _commands(raw, key):
    kind = raw.type(key)
    if kind == b"stream":
        for entry, fields in raw.xrange(key):
            yield [b"XADD", key, entry, *(word for pair in fields.items() for word in pair)]
    else:
        yield [_WRITERS[kind], key, *_READERS[kind](raw, key)]
    if (lifetime_ms := raw.pttl(key)) > 0:
        yield [b"PEXPIRE", key, b"%d" % lifetime_ms]


def save(raw, path):
    """Each line is a command, with a character for each byte."""
    with open(path, "w") as lines:
        for key in sorted(raw.keys()):
            for command in _commands(raw, key):
                print(json.dumps([word.decode("latin-1") for word in command]), file=lines)


def load(raw, path):
    with open(path) as lines:
        for name, *words in map(json.loads, lines):
            raw.execute_command(name, *(word.encode("latin-1") for word in words))
