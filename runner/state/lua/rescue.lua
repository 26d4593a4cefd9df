-- Queues the steps of lost workers again, or fails them if their crash budget is spent. A worker is
-- lost if it is silent and has no subscription (it died), or if its leases have expired (it is
-- frozen or cut off).
-- request: silence, forgetAfter, crashBudget
-- answer:  rescued (references), more (there was no room for all)

allow_writes_when_full()
local rescued = {}

local expired = redis.call('ZRANGEBYSCORE', key('leases'), '-inf', now, 'LIMIT', 0, 500)
for _, token in ipairs(expired) do
  if take_room(2) then rescued[#rescued + 1] = rescue(token) end
end
store_leases()

for _, permit in ipairs(redis.call('ZRANGEBYSCORE', key('permit_leases'), '-inf', now, 'LIMIT', 0, 500)) do
  release_permit(permit)
end

for _, worker in ipairs(redis.call('ZRANGEBYSCORE', key('workers'), '-inf', now - request.silence)) do
  local silent_for = now - redis.call('ZSCORE', key('workers'), worker)
  local long_gone = silent_for > request.forgetAfter
    and redis.call('EXISTS', key('claims', worker)) == 0
  if long_gone or not is_subscribed(worker) then remove_worker(worker, rescued) end
end
return reply({rescued = rescued, more = room <= 0})
