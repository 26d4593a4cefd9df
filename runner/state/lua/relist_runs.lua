-- Puts runs back into the lists that span runs, which a restore has emptied. Their todos follow, once
-- all the runs are listed and settle.lua is called.
-- request: ids, lease
-- answer:  nothing

allow_writes_when_full()

local function relist_live(run)
  list_as_live(run)
  if run.isAbandoned then redis.call('SADD', run_key('leaving', run.parent), run.id) end
  run.active = 0
  for _, waiting in pairs(run.waits or {}) do run.active = run.active + waiting end
  for token, step in pairs(run.awaitedCalls or {}) do await_call(run, step, token, now + request.lease) end
  relist_hold(run)
  follow_up_with(run, {kind = 'resume', lease = request.lease})
  if run.cancel and run.cancel.isUnderWay then follow_up_with(run, {kind = 'cancel'}) end
end

for _, id in ipairs(request.ids) do
  local run = load_run(id)
  run.saved, run.lastChange, run.isUnsaved, run.reviews = nil, nil, nil, nil
  run.hasLargeValues = redis.call('EXISTS', run_key('values', id)) == 1 or nil
  mark_changed(run)
  if run.key then redis.call('HSET', key('keys'), run.workflow .. '/' .. run.key, id) end
  if not has_ended(run) then
    relist_live(run)
  else
    redis.call('ZADD', key('ended'), now, id)
    if run.outcome == 'done' then index_success(run) end
  end
end
return reply({})
