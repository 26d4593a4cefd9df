-- Records that SQL has what read_changes.lua returned, and lets the runs that were held begin.
-- request: counter, readAt, saved (for each run: id, revision, change, entry, isArchived),
--          lacking (the ids of runs whose changes SQL could not use, as it lacks what came before)
-- answer:  nothing

local read, confirmed, restored = unpack(redis.call('HMGET', key('checkpoint'), 'read', 'confirmed', 'restored'))
if request.counter > tonumber(read) or request.counter < tonumber(restored) then return reply({}) end
allow_writes_when_full()
redis.call('HSET', key('checkpoint'), 'confirmed', math.max(request.counter, tonumber(confirmed)))

local function is_still_urgent(run, saved)
  return -(tonumber(redis.call('ZSCORE', key('unsaved'), run.id)) or 1) >= saved.revision
end

-- Only to save memory, so it is enough to remove some at a time.
local function forget_changes(run, last)
  local changes = run_key('changes', run.id)
  if last == run.lastChange then return redis.call('UNLINK', changes) end
  local saved = math.min(redis.call('ZCOUNT', changes, '-inf', last), 5000)
  return saved > 0 and redis.call('ZREMRANGEBYRANK', changes, 0, saved - 1)
end

local function confirm(run, saved)
  if run.saved and run.saved.revision > saved.revision then return end
  if not run.saved then redis.call('HDEL', run_key('run', run.id), 'entry') end
  saved.id, run.saved = nil, saved
  if (saved.change or 0) > 0 then forget_changes(run, saved.change) end
  if run.revision == saved.revision then
    redis.call('ZREM', key('unsaved'), run.id)
    run.isUnsaved = nil
  elseif not is_still_urgent(run, saved) then
    redis.call('ZADD', key('unsaved'), 'XX', request.readAt, run.id)
  end
  if run.hold == 'saving' then return pass_hold(run) end
  store_header(run)
end

for _, saved in ipairs(request.saved) do
  local run = load_run(saved.id)
  if run and (run.lastChange or not saved.change) then confirm(run, saved) end
end
for _, id in ipairs(request.lacking) do
  local run = load_run(id)
  if run then
    run.saved = nil
    store_header(run)
  end
end
return reply({})
