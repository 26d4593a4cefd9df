-- Records that a worker is alive, renews its leases and permits, and replaces lost wake-ups.
-- request: worker, tokens, lease, queues, idle (slots), draining, permits, limits, silence,
--          inUse (those tokens, and the ones that it is claiming with), issued (its latest serial)
-- answer:  now; lost (tokens that no longer have a lease); finishing (see cancelled_calls.lua);
--          dueIn (the next timer);
--          disowned (claims that it is done with); known (its profile is stored); subscribed; overdue (rescue.lua may find something)

allow_writes_when_full()
local answer = {now = now, finishing = {}, disowned = {}, subscribed = is_subscribed(request.worker)}
local profile = key('worker', request.worker)

redis.call('ZADD', key('workers'), now, request.worker)
answer.known = redis.call('HEXISTS', profile, 'profile') == 1
redis.call('HSET', profile, 'draining', request.draining and 1 or 0)

answer.lost = renew(request.tokens)
for _, token in ipairs(redis.call('EXISTS', key('awaited_calls')) == 1 and request.tokens or {}) do
  if has_awaited_call(token) then table.insert(answer.finishing, token) end
end

-- If Redis has lost a commit, it has a claim that the worker is done with.
local held = {}
for _, token in ipairs(request.inUse or {}) do held[token] = true end
for _, token in ipairs(request.issued and redis.call('HKEYS', key('claims', request.worker)) or {}) do
  if not held[token] and tonumber(string.match(token, '%d+$')) <= request.issued then
    table.insert(answer.disowned, token)
  end
end

for _, permit in ipairs(request.permits) do
  redis.call('ZADD', key('permit_leases'), 'XX', now + request.lease, permit)
end
-- A step that was unparked may have been cancelled before it took its permit.
for tool in pairs(request.limits or {}) do unpark(tool) end
for _, limit in ipairs(request.limits and redis.call('SRANDMEMBER', key('blocked_keys'), 20) or {}) do
  if limit_of(limit) then unpark(limit) end
  if redis.call('EXISTS', key('blocked', limit)) == 0 then redis.call('SREM', key('blocked_keys'), limit) end
end

for _, queue in ipairs(request.queues) do
  local ready = key('ready', queue)
  local fillable = math.min(redis.call('ZCOUNT', ready, '-inf', now), request.idle)
  want_wake_ups(queue, fillable - redis.call('LLEN', messages_key(queue)))
  local timer = redis.call('ZRANGEBYSCORE', ready, '(' .. now, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)
  if timer[1] then answer.dueIn = math.min(answer.dueIn or math.huge, timer[2] - now) end
end

answer.overdue = redis.call('ZCOUNT', key('leases'), '-inf', now) > 0
  or redis.call('ZCOUNT', key('permit_leases'), '-inf', now) > 0
  or redis.call('ZCOUNT', key('workers'), '-inf', now - request.silence) > 0
return reply(answer)
