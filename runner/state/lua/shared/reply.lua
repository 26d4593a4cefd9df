-- Every script ends here. It stores what has changed, and sends the wake-ups. The reply is
-- a JSON answer followed by payloads. `unsettled` tells the caller to run settle.lua.

local function reply(answer, payloads)
  for id, run in pairs(changed_runs) do
    run.revision = run.revision + 1
    if not run.isUnsaved then redis.call('ZADD', key('unsaved'), 'NX', now, id) end
    run.isUnsaved = true
    store_header(run)
    local entries = new_entries[id]
    if entries then call_with_all('RPUSH', run_key('journal', id), entries, 1, #entries) end
    if (run.followUps or run.reviews) and is_unsettled(run) then
      redis.call('SADD', key('unsettled'), id)
      answer.unsettled = true
    end
  end
  store_leases()
  store_counts()
  for queue, messages in pairs(wanted) do
    if messages > 0 then send_wake_ups(queue, messages) end
  end
  payloads = payloads or {}
  table.insert(payloads, 1, cjson.encode(answer))
  return payloads
end
