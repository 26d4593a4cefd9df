-- What outsiders must learn of a run. It is queued with the transition itself, so none is lost.
-- See run_monitor.py.

local function tell_watchers(run, kind, news)
  if not (run.notifies or run.schedule) then return end
  news.kind, news.at, news.run, news.revision = kind, now, run.id, run.revision
  news.workflow, news.version = run.workflow, run.version
  news.schedule, news.scheduledFor = run.schedule, run.scheduledFor
  redis.call('RPUSH', key('news'), cjson.encode(news))
end

local function count_as_going(run)
  if run.schedule then redis.call('SADD', key('going', run.schedule), run.id) end
  if run.depth then redis.call('SADD', key('children', run.parent), run.id) end
end

local function pass_deadline(run)
  redis.call('ZREM', key('deadlines'), run.id)
  tell_watchers(run, 'deadline', {deadline = run.deadline})
end

-- A success counts for the run's input and for its schedule. See last_success.py.
-- A run may read `run.lastSuccess` and yet have no `inputScope`, if an earlier release started it or
-- `retry` gave it another version. It is listed under its workflow, and the reader checks the input.
local function success_scopes(run)
  local scopes = {run.inputScope}
  if not run.inputScope and redis.call('HEXISTS', key('run', run.id), 'last') == 1 then
    scopes = {run.workflow}
  end
  scopes[#scopes + 1] = run.schedule and run.workflow .. '@' .. run.schedule
  return run.tryOut and {} or scopes
end

local function note_success(run)
  for _, scope in ipairs(success_scopes(run)) do
    redis.call('ZADD', key('successes', scope), run.time or run.tick or run.createdAt, run.id)
  end
end

-- Once a run is archived, SQL knows of its success.
local function forget_success(run)
  for _, scope in ipairs(success_scopes(run)) do
    redis.call('ZREM', key('successes', scope), run.id)
  end
end

local function count_as_ended(run)
  if run.schedule then redis.call('SREM', key('going', run.schedule), run.id) end
  if run.depth then
    redis.call('SREM', key('children', run.parent), run.id)
    redis.call('SREM', key('leaving', run.parent), run.id)
  end
  if run.deadline then
    local due = redis.call('ZSCORE', key('deadlines'), run.id)
    if due and tonumber(due) < now then pass_deadline(run) end
    redis.call('ZREM', key('deadlines'), run.id)
  end
  if run.status == 'done' then note_success(run) end
  if run.status ~= 'cancelled' then
    tell_watchers(run, run.status, {step = run.failedStep, error = run.error})
  end
end
