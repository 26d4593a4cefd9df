-- A run is a hash (header, input, todos, outputs, reports) and a journal. See snapshot.py.

local function load_run(id)
  return read_json(key('run', id), 'run')
end

local function has_ended(run)
  return run.status == 'done' or run.status == 'failed' or run.status == 'cancelled'
end

local function record(run, entry)
  entry.at = now
  redis.call('RPUSH', key('journal', run.id), cjson.encode(entry))
end

local function save_run(run)
  run.revision = run.revision + 1
  redis.call('HSET', key('run', run.id), 'run', cjson.encode(run))
end

-- A todo that nothing has happened to yet is not stored.
local function load_todo(run, step)
  return read_json(key('run', run.id), 'todo:' .. step)
    or {status = 'pending', retries = 0, crashes = 0, met = 0}
end

local function store_todo(run, step, todo)
  redis.call('HSET', key('run', run.id), 'todo:' .. step, cjson.encode(todo))
end

local function end_run(run, status)
  run.status, run.finishedAt, run.active = status, now, 0
  record(run, {
    kind = status, step = run.failedStep, error = run.error,
    createdAt = run.createdAt, done = run.done, total = run.total,
  })
  redis.call('ZADD', key('ended'), now, run.id)
  redis.call('PUBLISH', key('run', run.id), status)
end

local function note_first_failure(run)
  local step = load_outline(run.plan).first
  while step do
    local todo = load_todo(run, step)
    if todo.status == 'failed' then
      run.failedStep, run.error = step, todo.error
      return
    end
    step = load_node(run, step).next
  end
end

-- Saves a run after a transition, and ends it if no step is ready, running or in a back-off.
local function settle(run)
  if run.active == 0 and not run.cancelFrom and not has_ended(run) then
    if run.done == run.size then
      end_run(run, 'done')
    else
      note_first_failure(run)
      end_run(run, 'failed')
    end
  end
  save_run(run)
end

local function reopen_run(run)
  run.status, run.finishedAt, run.failedStep, run.error = 'running', nil, nil, nil
  redis.call('ZREM', key('ended'), run.id)
end

-- True if the hold that the caller took before it read SQL has stood ever since. See hold.lua.
local function is_held(name)
  return redis.call('GET', key('hold', name)) == request.hold
end
