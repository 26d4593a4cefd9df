-- What schedules and notices need to know about runs. It is written by the same script as the
-- transition, so none of it is lost. See run_monitor.py.

local function queue_notice_cause(run, kind, cause)
  if not (run.notifies or run.schedule) then return end
  cause.kind, cause.at, cause.run, cause.revision = kind, now, run.id, run.revision
  cause.workflow, cause.version = run.workflow, run.version
  cause.schedule, cause.scheduledFor = run.schedule, run.scheduledFor
  redis.call('RPUSH', key('news'), cjson.encode(cause))
end

local function list_as_live(run)
  if run.schedule then redis.call('SADD', key('going', run.schedule), run.id) end
  if run.depth then redis.call('SADD', key('children', run.parent), run.id) end
end

local function report_missed_deadline(run)
  redis.call('ZREM', key('deadlines'), run.id)
  queue_notice_cause(run, 'deadline', {deadline = run.deadline})
end

-- A success counts for the run's input and for its schedule. See last_success.py. A run may read
-- `run.lastSuccess` and yet have no `inputScope`, if an earlier release started it or `retry` gave
-- it another version. It is then listed under its workflow, and the reader checks the input.
local function success_scopes(run)
  local scopes = {run.inputScope}
  if not run.inputScope and redis.call('HEXISTS', key('run', run.id), 'last') == 1 then
    scopes = {run.workflow}
  end
  scopes[#scopes + 1] = run.schedule and run.workflow .. '@' .. run.schedule
  return run.tryOut and {} or scopes
end

local function index_success(run)
  for _, scope in ipairs(success_scopes(run)) do
    redis.call('ZADD', key('successes', scope), run.time or run.tick or run.createdAt, run.id)
  end
end

-- An archived run's success is in SQL, so it leaves the index.
local function unindex_success(run)
  for _, scope in ipairs(success_scopes(run)) do
    redis.call('ZREM', key('successes', scope), run.id)
  end
end

local function list_as_ended(run)
  if run.schedule then redis.call('SREM', key('going', run.schedule), run.id) end
  if run.depth then
    redis.call('SREM', key('children', run.parent), run.id)
    redis.call('SREM', key('leaving', run.parent), run.id)
  end
  if run.deadline then
    local due = redis.call('ZSCORE', key('deadlines'), run.id)
    if due and tonumber(due) < now then report_missed_deadline(run) end
    redis.call('ZREM', key('deadlines'), run.id)
  end
  if run.status == 'done' then index_success(run) end
  if run.status ~= 'cancelled' then
    queue_notice_cause(run, run.status, {step = run.failedStep, error = run.error})
  end
end
