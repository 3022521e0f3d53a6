#include "common/store/attendance.h"

#include "lua_scripts.h"

bool attendance_read(struct shard *shard, struct attendance *attendance, struct error *err) {
    struct redis_command command = shard_script(shard, &script_attendance);
    redisReply *reply = shard_call(shard, &command, err);
    if (!reply) return false;
    struct reply_reader reader = reply_read(reply);
    attendance->dispatchers = reply_next_integer(&reader);
    attendance->workers = reply_next_integer(&reader);
    attendance->submissions = reply_next_integer(&reader);
    freeReplyObject(reply);
    return true;
}
