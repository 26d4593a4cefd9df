-- Says whether an attempt still has its step, and Redis all its writes.
-- request: run, step, attempt, token, writes
-- answer:  isCurrent

return reply({isCurrent = current_attempt() ~= nil})
