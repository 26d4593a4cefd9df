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

-- Events that were written out beforehand, as a JSON list that stays opaque.
local function record_events(run, events)
  if events == '[]' then return end
  local entry = '{"kind":"noted","at":' .. now .. ',"events":' .. events .. '}'
  redis.call('RPUSH', key('journal', run.id), entry)
end

local function save_run(run)
  if run.status == 'running' or run.status == 'waiting' then
    run.status = run.active > 0 and run.active == run.waiting and 'waiting' or 'running'
  end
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

local function count_usage(holder, usage)
  for _, name in ipairs({'modelCalls', 'inputTokens', 'outputTokens'}) do
    holder[name] = (holder[name] or 0) + (usage[name] or 0)
  end
end

-- Fences a run off. Its todos are cancelled in batches by cancel.lua.
local function begin_cancel(run)
  run.cancelFrom = run.cancelFrom or load_outline(run.plan).first
  redis.call('SADD', key('cancelling'), run.id)
end

-- A clean-up goes on through a first cancel.
local function is_fenced(run, step)
  return run.cancelFrom and (run.cancelAll or not load_node(run, step).always)
end

local function reopen_run(run)
  run.status, run.finishedAt, run.failedStep, run.error = 'running', nil, nil, nil
  run.refused, run.cancelled, run.cancelAll, run.mayFinish = nil, nil, nil, nil
  count_as_going(run)
  redis.call('ZREM', key('ended'), run.id)
end

-- True if the hold that the caller took before it read SQL has stood ever since. See hold.lua.
local function is_held(name)
  return redis.call('GET', key('hold', name)) == request.hold
end
