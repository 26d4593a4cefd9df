-- The queues, and whose turn it is in each.
--
-- `ready:<queue>` has every queued step, by when it is due. A step that is not due yet is also in
-- `timers:<queue>`. One that is due is in a group: a workflow's steps, or its items, at one priority.
-- The groups of the highest priority take turns, so no backlog holds up another workflow.

local PRIORITY_STEP = 2 ^ 43 -- More than any time.
-- A run that has to give up its slot to another group goes back to the front of its own.
local keeps_its_place = {}

local function reference_to(run, step)
  return run.id .. '/' .. step
end

local function split_reference(reference)
  return string.match(reference, '^([^/]*)/(.*)$')
end

local function group_of(run, step)
  return (run.priority or 0) .. ' ' .. run.workflow .. (string.find(step, '%.%d+$') and ' items' or '')
end

-- A group's score, if it has waited for its turn since `time`.
local function turn_score(priority, time)
  return time - (priority or 0) * PRIORITY_STEP
end

-- `order` is the step's place within its group.
local function join_group(run, step, queue, order)
  local group = group_of(run, step)
  redis.call('ZADD', key('group', queue .. ' ' .. group), order, reference_to(run, step))
  redis.call('ZADD', key('groups', queue), 'NX', turn_score(run.priority, now), group)
end

-- Returns 1 if the step was queued, and otherwise 0.
local function dequeue(run, node)
  local reference, group = reference_to(run, node.id), group_of(run, node.id)
  if redis.call('ZREM', key('ready', node.queue), reference) == 0 then return 0 end
  redis.call('ZREM', key('timers', node.queue), reference)
  local members = key('group', node.queue .. ' ' .. group)
  redis.call('ZREM', members, reference)
  if redis.call('EXISTS', members) == 0 then redis.call('ZREM', key('groups', node.queue), group) end
  return 1
end

-- The next claim at or after `due` moves the step to its group.
local function set_timer(queue, reference, due)
  redis.call('ZADD', key('timers', queue), due, reference)
  if due <= now then want_wake_ups(queue, 1) end
  return redis.call('ZADD', key('ready', queue), due, reference)
end

-- Returns 1 if the step was not queued before.
local function enqueue(run, node, due)
  local reference = reference_to(run, node.id)
  if redis.call('ZADD', key('ready', node.queue), 'NX', due, reference) == 0 then return 0 end
  if due > now then
    redis.call('ZADD', key('timers', node.queue), due, reference)
  else
    join_group(run, node.id, node.queue, keeps_its_place[run] and run.createdAt or due)
    want_wake_ups(node.queue, 1)
  end
  return 1
end

-- Milliseconds until the first step of a queue is due; nil if the queue is empty.
local function due_in(queue)
  local first = redis.call('ZRANGE', key('ready', queue), 0, 0, 'WITHSCORES')
  return first[1] and first[2] - now
end

local function move_due_timers(queue)
  local due = redis.call('ZRANGEBYSCORE', key('timers', queue), '-inf', now, 'WITHSCORES', 'LIMIT', 0, 50)
  for position = 1, #due, 2 do
    take_room(0.5)
    redis.call('ZREM', key('timers', queue), due[position])
    local id, step = split_reference(due[position])
    if load_run(id) then
      join_group(load_run(id), step, queue, due[position + 1])
    else
      redis.call('ZREM', key('ready', queue), due[position])
    end
  end
end

-- Removes the step whose turn it is. Returns its reference, and since when it has been due.
local function take_due_step(queue)
  move_due_timers(queue)
  local group = redis.call('ZRANGE', key('groups', queue), 0, 0)[1]
  if not group then return nil end
  local members = key('group', queue .. ' ' .. group)
  local reference = redis.call('ZPOPMIN', members)[1]
  if redis.call('EXISTS', members) == 1 then
    redis.call('ZADD', key('groups', queue), turn_score(tonumber(string.match(group, '^%S+')), now + 1), group)
  else
    redis.call('ZREM', key('groups', queue), group)
  end
  local due = redis.call('ZSCORE', key('ready', queue), reference)
  redis.call('ZREM', key('ready', queue), reference)
  return reference, due
end

-- True if another group has a higher priority than a run, or has had no turn for 100 ms.
local function is_another_group_waiting(run, queue)
  local overdue = redis.call('ZRANGEBYSCORE', key('groups', queue), '-inf', turn_score(run.priority, now - 100), 'LIMIT', 0, 2)
  return overdue[2] or (overdue[1] and overdue[1] ~= group_of(run, ''))
end
