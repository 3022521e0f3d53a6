-- verdict: whether a task whose subtasks are all settled is `end` or `error`. Pure.
local function shortfall(task)
    local reached_last_step = task.step == task.steps - 1
    if task.require > 0 then
        local nothing_to_do = reached_last_step and task.last_total == 0 and task.ran_dry
        if task.last_ok < task.require and not nothing_to_do then
            return string.format("%d of %d subtasks succeeded, and the task requires %d",
                task.last_ok, task.last_total, task.require)
        end
    elseif task.failed > 0 then
        return string.format("%d of %d subtasks failed, and the task requires all to succeed", task.failed, task.total)
    elseif not reached_last_step then
        return "the last step had not begun"
    end
end

-- Returns the code and the reason of an `error`, and nothing for `end`.
return function(task)
    if task.cause == "cancelled" then
        return "cancelled", "cancelled"
    end
    local reason = task.cause ~= "enough" and not task.had_enough and shortfall(task)
    if reason and task.cause == "deadline" then
        return "deadline", "the deadline passed: " .. reason
    elseif reason then
        return "require", reason
    end
end
