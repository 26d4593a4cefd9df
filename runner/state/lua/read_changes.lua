-- Reads what SQL lacks of some runs: the whole of a run, or what has changed since it was saved.
-- A run may take several calls. What they return adds up to the run as it stood at the last one.
--
-- Each call raises the checkpoint counter, which the caller then records in SQL with the changes. So
-- a Redis whose counter is lower than SQL's has lost writes.
-- request: database (its identity), counter (SQL's, or the last call's),
--          readings (an id each, and where it had got to),
--          small (the most fields of an ended run that goes straight to the archive)
-- answer:  isMismatch (Redis or SQL has lost writes); or counter and readings, each with how many payloads are its `fields` and its
--          `entries`, and with isFinished (its header follows) or isSaved (there is nothing to copy). The payloads
--          are joined by NULs, which JSON never has. A field that was erased has an empty value

local latest, confirmed = unpack(redis.call('HMGET', key('checkpoint'), 'read', 'confirmed'))
local is_match = latest and redis.call('GET', key('database')) == request.database
  and tonumber(confirmed) <= request.counter and request.counter <= tonumber(latest)
if not is_match then return reply({isMismatch = true}) end
allow_writes_when_full()
local answer = {counter = redis.call('HINCRBY', key('checkpoint'), 'read', 1), readings = {}}
local SMALL_BYTES = 16384
local payloads, bytes = {}, 0

local function add(text)
  payloads[#payloads + 1], bytes = text, bytes + #text
  room = room - 0.03 - #text / 8192
end

local function begin_reading(run, reading)
  local saved = run.saved
  reading.isArchived = has_ended(run) and redis.call('HLEN', run_key('run', run.id)) <= request.small
  if saved and saved.change and not (saved.isArchived or reading.isArchived) then
    reading.base, reading.change, reading.entry = saved.revision, saved.change, saved.entry
  else
    reading.wasTracked, run.lastChange = run.lastChange ~= nil, run.lastChange or 0
    reading.cursor, reading.change, reading.entry = '0', run.lastChange, 0
  end
end

-- Each of the next three returns whether it has read all that there is.
local function read_hash(run, reading)
  while reading.cursor do
    if room <= 0 then return false end
    local page = redis.call('HSCAN', run_key('run', run.id), reading.cursor, 'COUNT', 16)
    for _, text in ipairs(page[2]) do add(text) end
    reading.cursor = page[1] ~= '0' and page[1] or nil
  end
  return true
end

local function read_changed_fields(run, reading)
  while reading.change < run.lastChange do
    local page = redis.call(
      'ZRANGEBYSCORE', run_key('changes', run.id), reading.change + 1, '+inf', 'WITHSCORES', 'LIMIT', 0, 100)
    for position = 1, #page, 2 do
      if not take_room(0.1) then return false end
      add(page[position])
      add(get_field(run, page[position]) or '')
      reading.change = tonumber(page[position + 1])
    end
    if #page == 0 then reading.change = run.lastChange end
  end
  return true
end

local function read_entries(run, reading)
  repeat
    if room <= 0 then return false end
    local page = redis.call('LRANGE', run_key('journal', run.id), reading.entry, reading.entry + 99)
    for _, text in ipairs(page) do add(text) end
    reading.entry, reading.entries = reading.entry + #page, reading.entries + #page
  until #page < 100
  return true
end

local function read(run, reading)
  local is_new = not reading.entry
  if is_new then begin_reading(run, reading) end
  local before, bytes_before = #payloads, bytes
  local has_fields = read_hash(run, reading) and read_changed_fields(run, reading)
  reading.fields = #payloads - before
  reading.isFinished = has_fields and read_entries(run, reading)
  reading.isArchived = reading.isArchived and has_ended(run) -- It may have been retried meanwhile.
  if reading.isFinished then run.checkpoint = answer.counter end
  -- Listing changes slows every step, and a small run is cheaper to store as one row.
  local is_next_whole = reading.isArchived or bytes - bytes_before < SMALL_BYTES
  if reading.isFinished and is_new and is_next_whole and reading.wasTracked == false then
    run.lastChange, reading.change = nil, nil
  end
  store_header(run)
  if reading.isFinished then add(cjson.encode(run)) end
end

for _, reading in ipairs(request.readings) do
  if not take_room(1) then break end
  local run = load_run(reading.id)
  reading.fields, reading.entries = 0, 0
  if not run or (run.saved and run.saved.revision == run.revision) then
    reading.isSaved = true
    if not run then redis.call('ZREM', key('unsaved'), reading.id) end
  elseif run.followUps then
    answer.unsettled = true
  else
    read(run, reading)
  end
  table.insert(answer.readings, reading)
end
-- A busy Redis sends only 64 kB of small strings in each turn of its loop, but a large one whole.
return reply(answer, {table.concat(payloads, '\0')})
