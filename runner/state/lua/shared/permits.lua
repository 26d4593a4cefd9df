-- Enforcing tools' limits on concurrency and rate across all workers.
--
-- A worker sends the limits of its tools as `request.limits`. A step that must wait is parked in
-- `blocked:<tool>`, where it uses no slot, until a permit is free. A permit's name has the form of
-- a token. It lasts as long as its worker renews it, which can be longer than its attempt.
--
-- A limit with a key is named `<tool> <digest of the key>`. Only a worker can work out the key, so
-- such a step is claimed once without a permit, and is queued again with that name as its `limit`.

local function limit_of(tool)
  return tool and request.limits and request.limits[string.match(tool, '^%S+')]
end

-- The name of the limit that a step needs a permit from, if any.
local function limit_name(node, todo)
  local limit = limit_of(node.tool)
  if limit and limit.isKeyed then return todo.limit end
  return limit and node.tool
end

local function parked_name(queue, reference)
  return queue .. ' ' .. reference
end

local function is_full(tool, limit)
  return limit.most > 0 and redis.call('SCARD', key('permits', tool)) >= limit.most
end

local function next_start(tool)
  return tonumber(redis.call('HGET', key('pace', tool), 'next')) or 0
end

-- Moves the step that has been parked longest back to its queue. With a rate limit, only one such
-- step is in a queue at a time.
local function unpark(tool)
  local limit, due = limit_of(tool) or {most = 0, gap = 0}, now
  if is_full(tool, limit) then return end
  if limit.gap > 0 then
    local queue, reference = string.match(redis.call('HGET', key('pace', tool), 'out') or '', '^(%S*) (.*)$')
    if queue and redis.call('ZSCORE', key('ready', queue), reference) then return end
    due = math.max(now, math.ceil(next_start(tool)))
  end
  local first = redis.call('ZPOPMIN', key('blocked', tool))
  if not first[1] then return end
  local queue, reference = string.match(first[1], '^(%S*) (.*)$')
  set_timer(queue, reference, due > now and due or tonumber(first[2]))
  if limit.gap > 0 then
    redis.call('HSET', key('pace', tool), 'out', first[1])
    redis.call('PEXPIRE', key('pace', tool), due - now + 1000)
  end
end

local function grant_permit(tool, permit, lease)
  redis.call('SADD', key('permits', tool), permit)
  redis.call('HSET', key('held', worker_of(permit)), permit, tool)
  redis.call('ZADD', key('permit_leases'), now + lease, permit)
end

-- Returns 0 if the call may begin, or else the milliseconds after which to ask again.
local function take_permit(tool, permit)
  local limit = limit_of(tool)
  if redis.call('ZSCORE', key('permit_leases'), permit) then return 0 end
  if is_full(tool, limit) then return 50 end
  if limit.gap > 0 then
    local wait = next_start(tool) - now
    if wait >= 1 then return wait end
    local following = math.max(now, now + wait) + limit.gap
    redis.call('HSET', key('pace', tool), 'next', string.format('%.3f', following))
    redis.call('PEXPIRE', key('pace', tool), math.ceil(limit.gap) + 1000)
  end
  grant_permit(tool, permit, request.lease)
  unpark(tool)
  return 0
end

local function release_permit(permit)
  local tool = redis.call('HGET', key('held', worker_of(permit)), permit)
  redis.call('ZREM', key('permit_leases'), permit)
  if not tool then return end
  redis.call('HDEL', key('held', worker_of(permit)), permit)
  redis.call('SREM', key('permits', tool), permit)
  unpark(tool)
end
