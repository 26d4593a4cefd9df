-- What a run waits for before any of its steps is queued. Its `hold` is one of these, in this order:
--
--   saving: it has a key, and SQL does not have it yet
--   start:  its `startAt` has not come
--   turn:   its workflow's `concurrency` is used up
--
-- `run.turn` names the runs that share a limit. `turns:<name>` has those that wait, in order of
-- arrival, and `admitted:<name>` those that are going.

local DELAYED = '$start'

-- A child run would wait for ever for a turn that a run above it has.
local function needs_turn(run)
  local above = run.turn and run.parent and load_run(run.parent)
  while above and run.turn do
    if above.turn and above.turn.name == run.turn.name and not has_ended(above) then run.turn = nil end
    above = above.parent and load_run(above.parent)
  end
  return run.turn ~= nil
end

-- Admits the run that has waited longest, if there is room. Its follow-up then admits the next.
local function give_turn(name)
  local id = redis.call('ZRANGE', key('turns', name), 0, 0)[1]
  local run = id and load_run(id)
  if not run or redis.call('SCARD', key('admitted', name)) >= run.turn.limit then return end
  redis.call('ZREM', key('turns', name), id)
  redis.call('SADD', key('admitted', name), id)
  run.hold = nil
  follow_up_with(run, {kind = 'admitted'})
end

-- Its place reaches SQL no later than any run that arrives after it, so a restore keeps the order.
local function ask_for_turn(run)
  local last = redis.call('ZRANGE', key('turns', run.turn.name), -1, -1, 'WITHSCORES')[2]
  run.hold, run.turn.arrival = 'turn', math.max(now, (tonumber(last) or 0) + 1)
  redis.call('ZADD', key('turns', run.turn.name), run.turn.arrival, run.id)
  if run.checkpoint then mark_urgent(run) end
  give_turn(run.turn.name)
end

-- The end reaches SQL no later than the next run's first step, so a restore cannot overlap the two.
local function end_turn(run)
  redis.call('SREM', key('admitted', run.turn.name), run.id)
  if run.checkpoint then mark_urgent(run) end
  give_turn(run.turn.name)
end

-- An outline lists the first steps only if they are few.
local function queue_first_steps(run, outline)
  if not outline.roots then return follow_up_with(run, {kind = 'resume'}) end
  for _, root in ipairs(outline.roots) do make_ready(run, root, now) end
end

local function delay_start(run)
  run.hold = 'start'
  redis.call('ZADD', key('expiries'), run.startAt, reference_to(run, DELAYED))
end

-- Takes a new run to its next hold, or lets it begin.
local function pass_hold(run, outline)
  mark_changed(run)
  if run.startAt and run.startAt > now then
    delay_start(run)
  elseif needs_turn(run) then
    ask_for_turn(run)
  else
    run.hold = nil
    queue_first_steps(run, outline or load_outline(run.plan))
  end
end

-- For a cancel. A run that has something to undo still waits for its turn.
local function drop_hold(run)
  if not run.hold or run.effects then return end
  redis.call('ZREM', key('expiries'), reference_to(run, DELAYED))
  if run.turn then redis.call('ZREM', key('turns', run.turn.name), run.id) end
  run.hold = nil
  follow_up_with(run, {kind = 'resume'})
end

-- For a restore. Turns are given only once all the runs are listed.
local function relist_hold(run)
  if run.hold == 'start' then return delay_start(run) end -- Even if it is due, to keep the order.
  if run.hold == 'turn' then
    redis.call('ZADD', key('turns', run.turn.name), run.turn.arrival, run.id)
  elseif run.turn and not run.hold then
    redis.call('SADD', key('admitted', run.turn.name), run.id)
  end
  if run.hold then follow_up_with(run, {kind = 'held'}) end
end
