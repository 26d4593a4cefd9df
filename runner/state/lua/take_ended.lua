-- Gives one archiver some ended runs whole, and hides them from the others for a while.
-- request: age (since they ended), batch, bytes (after which it takes no more), hideFor
-- answer:  sizes: for each run, how many of the payloads are its hash, and how many its journal

go_on_when_full()
local sizes, payloads, bytes = {}, {}, 0
local ended = redis.call('ZRANGEBYSCORE', key('ended'), '-inf', now - request.age, 'LIMIT', 0, request.batch)
for _, id in ipairs(ended) do
  redis.call('ZADD', key('ended'), now - request.age + request.hideFor, id)
  local hash = redis.call('HGETALL', key('run', id))
  local journal = redis.call('LRANGE', key('journal', id), 0, -1)
  table.insert(sizes, {#hash, #journal})
  for _, part in ipairs({hash, journal}) do
    for _, text in ipairs(part) do
      payloads[#payloads + 1], bytes = text, bytes + #text
    end
  end
  if bytes >= request.bytes then break end
end
return reply({sizes = sizes}, payloads)
