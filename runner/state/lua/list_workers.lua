-- The live workers: those heard from just now, or subscribed and within their lease.
-- request: silence, lease
-- answer:  workers (id, busy, draining, seenAt), with their profiles as payloads

local workers, profiles = {}, {}
local heard = redis.call('ZRANGEBYSCORE', key('workers'), now - request.lease, '+inf', 'WITHSCORES')
for position = 1, #heard, 2 do
  local id, seen_at = heard[position], tonumber(heard[position + 1])
  local profile, draining = unpack(redis.call('HMGET', key('worker', id), 'profile', 'draining'))
  if profile and (now - seen_at < request.silence or is_subscribed(id)) then
    local busy = redis.call('HLEN', key('claims', id))
    table.insert(workers, {id = id, busy = busy, draining = draining == '1', seenAt = seen_at})
    table.insert(profiles, profile)
  end
end
return reply({workers = workers}, profiles)
