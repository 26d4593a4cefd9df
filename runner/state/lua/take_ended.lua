-- Returns whole copies of some ended runs to one archiver, and hides them from others for a while.
-- request: age (since they ended), batch, bytes (after which it takes no more), hideFor,
--          fields (past which a run is too large to be read in one go)
-- answer:  sizes: for each run, how many of the payloads are its hash, and how many its journal;
--          large: a run that the caller is to read by pages

allow_writes_when_full()
local answer, payloads, bytes = {sizes = {}}, {}, 0
local ended = redis.call('ZRANGEBYSCORE', key('ended'), '-inf', now - request.age, 'LIMIT', 0, request.batch)
for _, id in ipairs(ended) do
  redis.call('ZADD', key('ended'), now - request.age + request.hideFor, id)
  if redis.call('HLEN', key('run', id)) > request.fields then
    answer.large = id
    break
  end
  local hash = redis.call('HGETALL', key('run', id))
  local journal = redis.call('LRANGE', key('journal', id), 0, -1)
  table.insert(answer.sizes, {#hash, #journal})
  for _, part in ipairs({hash, journal}) do
    for _, text in ipairs(part) do
      payloads[#payloads + 1], bytes = text, bytes + #text
    end
  end
  if bytes >= request.bytes then break end
end
return reply(answer, payloads)
