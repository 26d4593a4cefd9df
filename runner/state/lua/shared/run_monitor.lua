-- What schedules and notices need to know about runs. It is written by the same script as the
-- transition, so none of it is lost. See run_monitor.py.

local function queue_notice_cause(run, kind, cause)
  if not (run.notifies or run.schedule) then return end
  cause.kind, cause.at, cause.run, cause.revision = kind, now, run.id, run.revision
  cause.workflow, cause.version = run.workflow, run.version
  cause.schedule, cause.scheduledFor = run.schedule, run.scheduledFor
  redis.call('RPUSH', key('notice_causes'), cjson.encode(cause))
end

local function list_as_live(run)
  if run.schedule then redis.call('SADD', key('going', run.schedule), run.id) end
  if run.parent then redis.call('SADD', run_key('children', run.parent), run.id) end
  if run.deadline then redis.call('ZADD', key('deadlines'), (run.startAt or run.createdAt) + run.deadline, run.id) end
end

-- A deadline is reported once, so the run keeps it no longer than that.
local function end_deadline(run, is_missed)
  if is_missed then queue_notice_cause(run, 'deadline', {deadline = run.deadline}) end
  redis.call('ZREM', key('deadlines'), run.id)
  run.deadline = nil
  mark_changed(run)
end

-- A success counts for the run's input and for its schedule. See last_success.py. A run may read
-- `run.lastSuccess` and yet have no `inputScope`, if an earlier release started it or `retry` gave
-- it another version. It is then listed under its workflow, and the reader checks the input.
local function success_scopes(run)
  local scopes = {run.inputScope}
  if not run.inputScope and get_field(run, 'last') then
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
  redis.call('ZADD', key('ended'), now, run.id)
  if run.schedule then redis.call('SREM', key('going', run.schedule), run.id) end
  if run.parent then
    redis.call('SREM', run_key('children', run.parent), run.id)
    redis.call('SREM', run_key('leaving', run.parent), run.id)
  end
  if run.deadline then end_deadline(run, (run.startAt or run.createdAt) + run.deadline < now) end
  if run.outcome == 'done' then index_success(run) end
  if run.outcome ~= 'cancelled' then
    queue_notice_cause(run, run.outcome, {step = run.failedStep, error = run.error})
  end
end
