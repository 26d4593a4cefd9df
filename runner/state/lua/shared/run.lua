-- Loading and saving runs. A run is a hash (header, input, todos, outputs, reports) and a journal.
--
-- snapshot.py describes most fields of the header. These are used only by the scripts, and keep the
-- names under which they are stored:
--   cancelFrom      the next step that a cancel in progress will visit
--   cancelAll       the cancel stops clean-ups too, and waits for no call
--   cancelledItems  cancelled items whose sub-workflows may yet give a result
--   tidies          the workflow has clean-ups
--   troubled        a step has failed or was cancelled, so clean-ups are not released as usual
--   mayTidy         `start_clean_ups` has to look at the run again
--   lingering       the tokens of the calls that a clean-up waits for
--   awaited         it is a sub-workflow, and a clean-up in a run above it comes after it
--   mayFinish       its parent cancelled it, and it counts as done if all its steps finish
--   heard           the model usage that has already been added to its parent

local function load_run(id)
  return read_json(key('run', id), 'run')
end

local function has_ended(run)
  return run.status == 'done' or run.status == 'failed' or run.status == 'cancelled'
end

local function add_to_journal(run, entry)
  entry.at = now
  redis.call('RPUSH', key('journal', run.id), cjson.encode(entry))
end

-- Adds events that a worker has built. They come as a JSON list, which is not decoded.
local function add_events(run, events)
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

-- A todo is stored only once something has happened to it.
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

-- Fences a run: no step can be claimed or committed. cancel.lua then cancels the todos in batches.
local function begin_cancel(run)
  run.cancelFrom = run.cancelFrom or load_outline(run.plan).first
  redis.call('SADD', key('cancelling'), run.id)
end

-- The first cancel of a run does not fence its clean-ups.
local function is_fenced(run, step)
  return run.cancelFrom and (run.cancelAll or not load_node(run, step).always)
end

local function reopen_run(run)
  run.status, run.finishedAt, run.failedStep, run.error = 'running', nil, nil, nil
  run.refused, run.cancelled, run.cancelAll, run.mayFinish = nil, nil, nil, nil
  list_as_live(run)
  redis.call('ZREM', key('ended'), run.id)
end

-- True if the caller still has the lock that it took before it read SQL. See lock_name.lua.
local function has_name_lock(name)
  return redis.call('GET', key('hold', name)) == request.lock
end
