-- Lists the live workers. A worker is live if it has just sent a heartbeat, or if it is subscribed
-- and its last heartbeat is less than a lease ago.
-- request: silence, lease
-- answer:  workers (id, busy, draining, seenAt), with their profiles as payloads

local workers, profiles = {}, {}
local recent = redis.call('ZRANGEBYSCORE', key('workers'), now - request.lease, '+inf', 'WITHSCORES')
for position = 1, #recent, 2 do
  local id, seen_at = recent[position], tonumber(recent[position + 1])
  local profile, draining = unpack(redis.call('HMGET', key('worker', id), 'profile', 'draining'))
  if profile and (now - seen_at < request.silence or is_subscribed(id)) then
    local busy = redis.call('HLEN', key('claims', id))
    table.insert(workers, {id = id, busy = busy, draining = draining == '1', seenAt = seen_at})
    table.insert(profiles, profile)
  end
end
return reply({workers = workers}, profiles)
