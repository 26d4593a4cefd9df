-- Loading and changing runs. A run is a hash (header, input, todos, outputs, reports) and a journal.
-- snapshot.py describes them. A script works on one copy of each header, which `reply` stores.

local loaded_runs, changed_runs = {}, {}
-- By run, the fields, the journal entries and the changes that are yet to be written. One command for
-- all of them costs much less than one for each. A todo stays a table until then.
local new_fields, new_entries, new_changes = {}, {}, {}
local hash_keys = setmetatable({}, {__index = function(known, id)
  known[id] = prefix .. 'run:{' .. id .. '}'
  return known[id]
end})

local function load_run(id)
  loaded_runs[id] = loaded_runs[id] or read_json(hash_keys[id], 'run')
  return loaded_runs[id]
end

-- Once a run has been copied to SQL, its changed fields are listed in order, so that the next
-- checkpoint need copy only those.
local function store_changes(run)
  local listed, length = {}, 0
  for field in pairs(new_changes[run.id]) do
    run.lastChange = run.lastChange + 1
    listed[length + 1], listed[length + 2], length = run.lastChange, field, length + 2
  end
  new_changes[run.id] = nil
  call_with_all('ZADD', run_key('changes', run.id), listed, 1, length)
end

-- The key of a run's hash, with all that this script has put into it.
local function hash_of(run)
  local hash, texts, length = hash_keys[run.id], {}, 0
  if new_changes[run.id] then store_changes(run) end
  for field, value in pairs(new_fields[run.id] or {}) do
    texts[length + 1], texts[length + 2] = field, type(value) == 'table' and cjson.encode(value) or value
    length = length + 2
  end
  new_fields[run.id] = nil
  call_with_all('HSET', hash, texts, 1, length)
  return hash
end

local function store_header(run)
  new_fields[run.id] = new_fields[run.id] or {}
  new_fields[run.id].run = run
  hash_of(run)
end

local function mark_changed(run)
  changed_runs[run.id] = run
end

-- Has the run go to SQL with the next checkpoint that anyone makes. The score is below any time, and
-- tells confirm_saved.lua which revisions are too old.
local function mark_urgent(run)
  mark_changed(run)
  redis.call('ZADD', key('unsaved'), -run.revision, run.id)
end

local function enter_phase(run, phase, outcome)
  run.phase, run.outcome = phase, outcome
  mark_changed(run)
end

local function has_ended(run)
  return run.phase == 'ended'
end

local function get_field(run, field)
  local fields = new_fields[run.id]
  if fields and type(fields[field]) == 'table' then fields[field] = cjson.encode(fields[field]) end
  return fields and fields[field] or redis.call('HGET', hash_keys[run.id], field)
end

-- Writes a field, or erases it if there is no value.
local function put_field(run, field, value)
  if run.hasLargeValues then release_field(run.id, field) end
  if value then
    new_fields[run.id] = new_fields[run.id] or {}
    new_fields[run.id][field] = value
    if type(value) == 'string' and string.byte(value) == 1 then
      run.hasLargeValues = true
      hold_value(run.id, field, value)
    end
  elseif redis.call('HDEL', hash_of(run), field) == 0 then
    return
  end
  mark_changed(run)
  if run.lastChange then
    new_changes[run.id] = new_changes[run.id] or {}
    new_changes[run.id][field] = true
  end
end

local function add_to_journal(run, entry)
  if type(entry) == 'table' then
    entry.at = now
    entry = cjson.encode(entry)
  end
  append(new_entries, run.id, entry)
  mark_changed(run)
end

-- Adds events that a worker has built. They come as a JSON list, which is not decoded.
local function add_events(run, events)
  if events == '[]' then return end
  add_to_journal(run, '{"kind":"noted","at":' .. now .. ',"events":' .. events .. '}')
end

-- A todo is stored only once something has happened to it.
local function load_todo(run, step)
  local field, fields = 'todo:' .. step, new_fields[run.id]
  local todo = fields and fields[field] or redis.call('HGET', hash_keys[run.id], field)
  if type(todo) == 'string' then return cjson.decode(todo) end
  return todo or {status = 'pending', met = 0}
end

local function store_todo(run, step, todo)
  put_field(run, 'todo:' .. step, todo)
end

local function count_usage(holder, usage)
  for _, name in ipairs({'modelCalls', 'inputTokens', 'outputTokens'}) do
    holder[name] = (holder[name] or 0) + (usage[name] or 0)
  end
end

-- True while a cancelled call, or a cancelled child run, has yet to end.
local function awaits_calls(run)
  return run.awaitedCalls or redis.call('EXISTS', run_key('leaving', run.id)) == 1
end

-- True if the caller still has the lock that it took before it read SQL. See lock_name.lua.
local function has_name_lock(name, token)
  return redis.call('GET', key('lock', name)) == token
end

-- Clean-ups come after those calls, and after the undos.
local function holds_back_clean_ups(run)
  return run.undoing or awaits_calls(run)
end

local function want_undo(run)
  run.undoing = run.undoing or (run.effects and true)
end

-- The run that a person started. It is another one only for the item of a block.
local function owner_of(run)
  if run.place then return load_run(run.place.run) end
  return run
end
